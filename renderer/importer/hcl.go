package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema/format"
)

// A list that is wider than this gets a line for each item.
const listWidth = 72

// A writer leaves indentation to hclwrite.Format, except inside heredocs.
type writer struct {
	strings.Builder
	sealed map[*parse.Node]*secret
	// untyped is set for a format that has only text.
	untyped bool
	depth   int
}

func (s *session) hcl(blocks ...*block) string { return layOut(s.draft(blocks...)) }

// layOut takes hundreds of times the size of the draft in memory.
func layOut(draft string) string { return string(hclwrite.Format([]byte(draft))) }

func (s *session) draft(blocks ...*block) string {
	w := &writer{sealed: s.sealed}
	for i, b := range blocks {
		if i > 0 {
			w.add("\n")
		}
		w.block(b)
	}
	return w.String()
}

func (w *writer) add(parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
}

func (w *writer) block(b *block) {
	first := b.files()[0]
	w.untyped = slices.Contains([]format.Format{format.Properties, format.Dotenv, format.INI}, first.format)
	if b.form() != Values && first.format != format.Plain {
		w.comments([]string{" Not values: " + first.reason}, true)
	}
	w.add("file ", quote(b.name), " {\n")
	if b.form() == Source && parse.Check(string(first.format), first.Data) != nil {
		w.add("format = \"text\"\n")
	}
	if first.Executable && b.form() == Sealed {
		w.add("mode = \"0700\"\n")
	} else if first.Executable && first.format == format.Plain {
		w.add("mode = \"0755\"\n")
	}
	w.layers(b)
	w.add("}\n")
}

func (w *writer) layers(b *block) {
	for _, env := range b.only {
		w.add("when ", quote(env), " {\n")
		if b.form() == Sealed {
			w.content(b)
		} else {
			w.values(b.values(env), b.base.doc.End, 2)
		}
		w.add("}\n")
	}
	if b.only != nil {
		return
	}
	if b.base != nil {
		w.content(b)
	}
	for i, f := range b.layers {
		if i > 0 || b.base != nil {
			w.add("\n")
		}
		w.add("when ", quote(f.env), " {\n")
		w.values(b.overlay(f), f.doc.End, 2)
		w.add("}\n")
	}
}

func (w *writer) content(b *block) {
	switch b.form() {
	case Sealed:
		w.add("content = secret(", quote(b.base.secrets[0].name), ")\n")
	case Source:
		w.add("source = ", quote(copyName(b.name)), "\n")
	default:
		w.values(b.base.doc.Root, b.base.doc.End, 1)
	}
}

func (w *writer) values(root *parse.Node, end []string, depth int) {
	for len(end) > 0 && end[len(end)-1] == "" {
		end = end[:len(end)-1]
	}
	w.depth = depth
	w.add("values = ")
	if len(end) > 0 && (root.Kind == format.Object || root.Kind == format.List) {
		w.container(root, "", end)
		w.add("\n")
		return
	}
	w.value(root, "", "")
	w.comments(end, false)
}

// comments drops an empty line that would follow an opening bracket.
func (w *writer) comments(lines []string, first bool) {
	for i, line := range lines {
		if line != "" {
			w.add(comment(line), "\n")
		} else if i > 0 || !first {
			w.add("\n")
		}
	}
}

func comment(text string) string {
	return strings.TrimRight("#"+strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return ' '
		}
		return r
	}, text), " ")
}

// value writes n, then after, and ends the line.
func (w *writer) value(n *parse.Node, after, beside string) {
	if beside != "" {
		beside = " " + comment(beside)
	}
	switch line, fits := w.oneLine(n); {
	case after+beside == "" && w.sealed[n] == nil && suitsHeredoc(n.Scalar):
		w.heredoc(n.Scalar)
	case fits:
		w.add(line, after, beside, "\n")
	default:
		w.container(n, beside, nil)
		w.add(after, "\n")
	}
}

func (w *writer) container(n *parse.Node, beside string, end []string) {
	opening, closing, after := "{", "}", ""
	if n.Kind == format.List {
		opening, closing, after = "[", "]", ","
	}
	w.add(opening, beside, "\n")
	w.depth++
	for i, child := range n.Children {
		w.comments(child.Above, i == 0)
		if n.Kind == format.Object {
			w.add(key(child.Key), " = ")
		}
		w.value(child, after, child.Beside)
	}
	w.comments(end, len(n.Children) == 0)
	w.depth--
	w.add(closing)
}

// What HCL gives back letter for letter, and so needs no quotes where all is text.
var unquoted = regexp.MustCompile(`^(true|false|0|-?[1-9]\d{0,14})$`)

func (w *writer) oneLine(n *parse.Node) (_ string, fits bool) {
	switch found := w.sealed[n]; {
	case found != nil && found.end-found.start == len(n.Scalar):
		return "secret(" + quote(found.name) + ")", true
	case found != nil:
		return fmt.Sprintf(`"%s${secret(%s)}%s"`, escape(n.Scalar[:found.start]), quote(found.name), escape(n.Scalar[found.end:])), true
	case n.Kind == unset:
		return "unset", true
	case n.Kind == format.Null:
		return "null", true
	case n.Kind == format.Object:
		return "{}", len(n.Children) == 0
	case n.Kind == format.List:
		return w.shortList(n)
	case n.Kind == format.String && (!w.untyped || !unquoted.MatchString(n.Scalar)):
		return quote(n.Scalar), true
	default:
		return n.Scalar, true
	}
}

func (w *writer) shortList(n *parse.Node) (_ string, fits bool) {
	line := ""
	for _, item := range n.Children {
		if len(item.Children) > 0 || strings.Join(item.Above, "")+item.Beside != "" || len(line) > listWidth {
			return "", false
		}
		text, _ := w.oneLine(item) // a leaf always fits
		line += ", " + text
	}
	return "[" + strings.TrimPrefix(line, ", ") + "]", len(line) <= listWidth || len(n.Children) == 1
}

var bareKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func key(name string) string {
	if bareKey.MatchString(name) && !slices.Contains([]string{"for", "null", "true", "false"}, name) {
		return name
	}
	return quote(name)
}

func quote(s string) string { return `"` + escape(s) + `"` }

var shortEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// escape is not hclwrite's, which would first normalise the text.
func escape(s string) string {
	var out strings.Builder
	for i, r := range s {
		marker, rest := r == '$' || r == '%', s[i+1:]
		switch short, ok := shortEscapes[r]; {
		case ok:
			out.WriteString(short)
		case marker && strings.HasPrefix(rest, "{"):
			out.WriteString(s[i:i+1] + s[i:i+1])
		case r > 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\U%08x`, r)
		// HCL misreads a marker that stands right before an escaped one.
		case !unicode.IsPrint(r), marker && nearBrace.MatchString(rest):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

var (
	nearBrace = regexp.MustCompile(`^[$%]{1,3}\{`)
	// A heredoc would lose or misread these.
	heredocTrap     = regexp.MustCompile(`(?m)\A\s|[ \t]$|^\s*EOT$|[$%][$%]\{`)
	templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")
)

func suitsHeredoc(s string) bool {
	return strings.HasSuffix(s, "\n") && strings.Count(s, "\n") > 1 && !heredocTrap.MatchString(s) && cty.NormalizeString(s) == s &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && (!unicode.IsPrint(r) || unicode.IsMark(r)) })
}

func (w *writer) heredoc(s string) {
	indent := strings.Repeat("  ", w.depth)
	w.add("<<-EOT\n")
	for line := range strings.Lines(templateEscaper.Replace(s)) {
		if line != "\n" {
			w.add(indent, "  ")
		}
		w.add(line)
	}
	w.add(indent, "EOT\n")
}
