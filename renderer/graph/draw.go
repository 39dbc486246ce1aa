package graph

import (
	"fmt"
	"strings"
	"unicode"
)

// Label says how the dependency comes about. It is empty for a plain reference.
func (e Edge) Label() string {
	switch {
	case e.Literal && e.Via != "":
		return e.Via + ", written out"
	case e.Literal:
		return "written out"
	default:
		return e.Via
	}
}

// DOT draws g for Graphviz.
func (g *Graph) DOT() string {
	shapes := map[Kind]string{appNode: "box", resourceNode: "cylinder", addressNode: "plaintext"}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	quote := func(s string) string { return `"` + escape.Replace(oneLine(s)) + `"` }
	var b strings.Builder
	b.WriteString("digraph resound {\n  rankdir=LR;\n")
	ids := g.ids()
	for _, n := range g.Nodes {
		fmt.Fprintf(&b, "  %s [label=%s, shape=%s];\n", ids[n], quote(n.Name), shapes[n.Kind])
	}
	for _, e := range g.Edges {
		style := "solid"
		if e.Literal {
			style = "dashed"
		}
		fmt.Fprintf(&b, "  %s -> %s [label=%s, style=%s];\n", ids[e.From], ids[e.To], quote(e.Via), style)
	}
	return b.String() + "}\n"
}

// Mermaid draws g as a flowchart.
func (g *Graph) Mermaid() string {
	shapes := map[Kind]string{appNode: "[%s]", resourceNode: "[(%s)]", addressNode: "([%s])"}
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	ids := g.ids()
	for _, n := range g.Nodes {
		fmt.Fprintf(&b, "  %s"+shapes[n.Kind]+"\n", ids[n], quoteMermaid(n.Name))
	}
	for _, e := range g.Edges {
		arrow := "-->"
		if e.Literal {
			arrow = "-.->"
		}
		if e.Via != "" {
			arrow += "|" + quoteMermaid(e.Via) + "|"
		}
		fmt.Fprintf(&b, "  %s %s %s\n", ids[e.From], arrow, ids[e.To])
	}
	return b.String()
}

// ids keep users' text out of the places where it could be taken for syntax.
func (g *Graph) ids() map[Node]string {
	ids := make(map[Node]string, len(g.Nodes))
	for i, n := range g.Nodes {
		ids[n] = fmt.Sprint("n", i)
	}
	return ids
}

// quoteMermaid writes as an entity whatever could be HTML, Markdown or a directive.
func quoteMermaid(s string) string {
	var b strings.Builder
	for _, r := range oneLine(s) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .-_:", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return `"` + b.String() + `"`
}

func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, s)
}
