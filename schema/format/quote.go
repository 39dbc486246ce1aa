package format

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

var errNotUTF8 = errors.New("this format cannot hold a value that is not UTF-8; wrap it in base64encode(), or make it a file's content")

// appendEscaped uses only the escapes that JSON, TOML, YAML 1.1 and 1.2 share.
// It escapes what any of them forbids or folds as a line break, and leaves
// characters beyond U+FFFF alone, because YAML readers refuse surrogate pairs.
func appendEscaped(out, s []byte) ([]byte, error) {
	if !utf8.Valid(s) {
		return out, errNotUTF8
	}
	for _, r := range string(s) {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ', r >= 0x7f && r <= 0x9f, r == 0x2028, r == 0x2029, r == 0xfeff, r == 0xfffe, r == 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out, nil
}

// quoted escapes the literals of t now, and leaves the rest to the host.
func (e *encoder) quoted(t Text) (err error) {
	e.add(`"`)
	for _, p := range t {
		if !p.isLiteral() {
			e.Append(Text{{Func: escapeQuoted, Arg: Text{p}, Key: string(e.key)}})
		} else if e.literal, err = appendEscaped(e.literal, p.Literal); err != nil {
			return err
		}
	}
	e.add(`"`)
	return nil
}
