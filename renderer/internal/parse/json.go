package parse

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/resound/resound/schema/format"
)

// Strings are matched too, so that nothing inside one is.
var (
	jsonComments   = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//.*|/\*(?s:.*?)\*/`)
	jsonLastCommas = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|[\[{]\s*,|,\s*[\]}]`)
)

// checkJSON allows a comma before a closing bracket only in a file with
// comments: there it is the dialect, and elsewhere the commonest slip.
func checkJSON(text string) *Error {
	if json.Valid([]byte(text)) {
		return nil
	}
	commented := false
	plain := blankComments(text, func(int, string) { commented = true })
	if commented {
		blankLastCommas(plain)
	}
	return validJSON(plain)
}

// blankComments keeps every offset and line.
func blankComments(text string, found func(offset int, comment string)) []byte {
	plain := []byte(text)
	for _, m := range jsonComments.FindAllStringIndex(text, -1) {
		if text[m[0]] == '"' {
			continue
		}
		comment := text[m[0]+2 : m[1]]
		if text[m[0]+1] == '*' {
			comment = strings.TrimSuffix(comment, "*/")
		}
		found(m[0], comment)
		for i := m[0]; i < m[1]; i++ {
			if plain[i] != '\n' {
				plain[i] = ' '
			}
		}
	}
	return plain
}

func blankLastCommas(plain []byte) {
	for _, m := range jsonLastCommas.FindAllIndex(plain, -1) {
		if plain[m[0]] == ',' {
			plain[m[0]] = ' '
		}
	}
}

func validJSON(plain []byte) *Error {
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(plain, new(json.RawMessage))); ok {
		return &Error{1 + bytes.Count(plain[:max(bad.Offset-1, 0)], []byte("\n")), bad.Error()}
	}
	return nil
}

func (r *reader) json() (*Node, *Error) {
	plain := blankComments(r.text, func(offset int, comment string) { r.comment(r.lineAt(offset), comment) })
	blankLastCommas(plain)
	if err := validJSON(plain); err != nil {
		return nil, err
	}
	d := json.NewDecoder(bytes.NewReader(plain))
	d.UseNumber()
	return r.jsonValue(d, 0)
}

func (r *reader) jsonToken(d *json.Decoder) (_ json.Token, line int) {
	start := d.InputOffset()
	token, _ := d.Token() // the text is known to be valid
	line = r.lineAt(int(d.InputOffset()) - 1)
	if s, ok := token.(string); ok {
		raw, lost := strings.ToLower(r.text[start:d.InputOffset()]), string(utf8.RuneError)
		if strings.Count(s, lost) > strings.Count(raw, lost)+strings.Count(raw, `\ufffd`) {
			r.doubt(line, "this string holds half of a surrogate pair, which is not text")
		}
	}
	return token, line
}

func (r *reader) jsonValue(d *json.Decoder, depth int) (*Node, *Error) {
	token, line := r.jsonToken(d)
	if err := r.spend(line, depth); err != nil {
		return nil, err
	}
	switch t := token.(type) {
	case json.Delim:
		n := object(line)
		if t == '[' {
			n.Kind = format.List
		}
		return n, r.jsonChildren(d, n, depth+1)
	case string:
		return text(line, t), nil
	case json.Number:
		return r.number(line, t.String()), nil
	case bool:
		return &Node{Kind: format.Bool, Scalar: strconv.FormatBool(t), Line: line}, nil
	default:
		return &Node{Line: line}, nil
	}
}

func (r *reader) jsonChildren(d *json.Decoder, n *Node, depth int) *Error {
	for d.More() {
		var key json.Token
		var line int
		if n.Kind == format.Object {
			key, line = r.jsonToken(d)
		}
		child, err := r.jsonValue(d, depth)
		if err != nil {
			return err
		}
		if name, ok := key.(string); ok {
			child.Line = line
			r.setOnce(n, name, child)
		} else {
			n.Add(child)
		}
	}
	r.jsonToken(d)
	return nil
}
