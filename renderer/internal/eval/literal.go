package eval

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

func (c *Compiler) literal(e *hclsyntax.LiteralValueExpr, at format.Pos) node {
	written := e.SrcRange.SliceBytes(c.src)
	switch e.Val.Type() {
	case cty.Bool:
		return constant(boolValue(e.Val.True(), at))
	case cty.String:
		text := asWritten(e.Val.AsString(), written)
		v := stringValue(text, at)
		if strings.ContainsAny(text, ".:") {
			c.notes.Dotted = append(c.notes.Dotted, v)
		}
		return constant(v)
	case cty.Number:
		digits, err := plainDigits(string(written))
		if digits != string(written) {
			c.folding.Meter.Spend(2 * exactSteps(digits))
		}
		if err != nil {
			return c.fault(at, "%v", err)
		}
		return constant(&Value{Kind: format.Number, Scalar: digits, Pos: at})
	default:
		return constant(&Value{Kind: format.Null, Pos: at})
	}
}

// asWritten undoes the Unicode normalisation that the parser applies to a
// string. It goes word by word, because the parser also trims white space.
func asWritten(parsed string, written []byte) string {
	if !bytes.ContainsFunc(written, func(r rune) bool { return r > 0x7f || r == '\\' }) {
		return parsed
	}
	for _, kind := range []hclsyntax.TokenType{hclsyntax.TokenStringLit, hclsyntax.TokenQuotedLit} {
		decoded, _ := hclsyntax.ParseStringLiteralToken(hclsyntax.Token{Type: kind, Bytes: written})
		if restored, ok := restoreWords(parsed, decoded); ok {
			return restored
		}
	}
	return parsed
}

func restoreWords(normal, original string) (string, bool) {
	var out strings.Builder
	for word := range strings.FieldsSeq(original) {
		space, rest, found := strings.Cut(normal, cty.NormalizeString(word))
		if !found || strings.TrimSpace(space) != "" {
			return "", false
		}
		out.WriteString(space + word)
		normal = rest
	}
	return out.String() + normal, strings.TrimSpace(normal) == ""
}

func (c *Compiler) interpolated(exprs ...hclsyntax.Expression) []node {
	for _, e := range exprs {
		if l, ok := e.(*hclsyntax.LiteralValueExpr); ok && l.Val.Type() == cty.Number {
			c.notes.Warnings.Warnf(syntax.At(l.SrcRange), `"${%s}" gives just %[1]s; to keep it for the app, as in a regex replacement, write "$${%[1]s}"`, l.SrcRange.SliceBytes(c.src))
		}
	}
	c.quotes++
	defer func() { c.quotes-- }()
	return c.compileAll(exprs)
}

func (c *Compiler) template(e *hclsyntax.TemplateExpr, at format.Pos) node {
	parts := c.interpolated(e.Parts...)
	if e.IsStringLiteral() && parts[0].value.Kind == format.String {
		parts[0].value.Pos = at
		return parts[0]
	}
	return node{needs: needsOf(parts...), run: func(s *Scope) *Value {
		values, ok := evalAll(s, parts, at)
		if !ok {
			return Failed
		}
		return s.join(values, func(i int) format.Pos { return parts[i].at }, at)
	}}
}

// templateLoop joins the turns of a %{ for } directive.
func (c *Compiler) templateLoop(e *hclsyntax.TemplateJoinExpr, at format.Pos) node {
	turns := c.compile(e.Tuple)
	return node{needs: turns.needs, run: func(s *Scope) *Value {
		v := turns.eval(s)
		if v == Failed {
			return Failed
		}
		return s.join(v.Items, func(int) format.Pos { return at }, at)
	}}
}

func (s *Scope) join(parts []*Value, partAt func(int) format.Pos, at format.Pos) *Value {
	var b format.Builder
	whole := true
	for i, part := range parts {
		t, ok := s.Text(part, "an interpolated value", partAt(i))
		whole = whole && ok
		if !s.fits(b.Size()+t.Size(), at) || !s.Spend(len(t)+t.Size()/bytesPerStep, at) {
			return Failed
		}
		b.Append(t)
	}
	if !whole {
		return Failed
	}
	return textValue(b.Text(), at)
}

func (s *Scope) fits(size int, at format.Pos) bool {
	if size > schema.MaxFileBytes {
		s.Abort(at, "this text would be larger than %d MiB; split it", schema.MaxFileBytes>>20)
	}
	return size <= schema.MaxFileBytes
}
