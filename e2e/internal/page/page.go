// Package page reads the manual, so that tests run what it shows and not a copy.
package page

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

// A Page is one Markdown file, as GitHub reads it.
type Page struct {
	Name   string
	Blocks []Block
	// Spans are the code within sentences and tables.
	Spans []string
	// Links include those of images.
	Links   []string
	Anchors []string
}

// A Block is fenced code, under the nearest heading.
type Block struct{ Heading, Language, Text string }

// Read takes a path from the root of the project.
func Read(t testing.TB, name string) Page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(proc.Root(), name))
	testkit.Must(t, err)
	return Parse(name, source)
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// Parse is Read for text that is at hand.
func Parse(name string, source []byte) Page {
	p, heading := Page{Name: name}, ""
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	walk(root, func(node ast.Node) {
		switch n := node.(type) {
		case *ast.Heading:
			heading = words(n, source)
			p.Anchors = append(p.Anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
		case *ast.FencedCodeBlock:
			p.Blocks = append(p.Blocks, Block{heading, string(n.Language(source)), string(n.Lines().Value(source))})
		case *ast.CodeSpan:
			p.Spans = append(p.Spans, strings.ReplaceAll(words(n, source), "\n", " "))
		case *ast.Link:
			p.Links = append(p.Links, string(n.Destination))
		case *ast.Image:
			p.Links = append(p.Links, string(n.Destination))
		}
	})
	return p
}

func walk(root ast.Node, visit func(ast.Node)) {
	visit(root)
	for child := root.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}

func words(root ast.Node, source []byte) (all string) {
	walk(root, func(node ast.Node) {
		if n, ok := node.(*ast.Text); ok {
			all += string(n.Value(source))
		}
	})
	return all
}

// Section returns the blocks under a heading. There must be n, so that one added
// to the page is added to its test.
func (p Page) Section(t testing.TB, heading string, n int) (blocks []string) {
	t.Helper()
	for _, b := range p.Blocks {
		if b.Heading == heading {
			blocks = append(blocks, b.Text)
		}
	}
	if len(blocks) != n {
		t.Fatalf("%q in %s has %d code blocks, and its test follows %d", heading, p.Name, len(blocks), n)
	}
	return blocks
}

// Patch applies one hunk, which has no header, to a file.
func Patch(t testing.TB, path, hunk string) {
	t.Helper()
	var old, next string
	for line := range strings.Lines(hunk) {
		if line == "\n" {
			line = " \n" // editors strip the space that marks an empty line as context
		}
		if line[0] != '+' {
			old += line[1:]
		}
		if line[0] != '-' {
			next += line[1:]
		}
	}
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	if !strings.Contains(string(content), old) {
		t.Fatalf("%s lacks:\n%s", path, old)
	}
	testkit.Must(t, os.WriteFile(path, []byte(strings.Replace(string(content), old, next, 1)), 0o600))
}
