package format

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func (e *encoder) propertiesDocument(v *Value) *Error {
	if err := e.needObject(v, "a properties file"); err != nil || len(v.Fields) == 0 {
		return err
	}
	return e.properties(v, map[string]Pos{})
}

func (e *encoder) properties(v *Value, written map[string]Pos) *Error {
	switch {
	case e.full():
		return e.refuse(v, errFull)
	case len(v.Items)+len(v.Fields) == 0:
		return e.property(v, written)
	}
	for _, item := range e.items(v) {
		if err := e.properties(item, written); err != nil {
			return err
		}
	}
	for _, f := range e.fields(v) {
		if err := e.properties(f.Value, written); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) property(v *Value, written map[string]Pos) *Error {
	if first, taken := written[string(e.key)]; taken {
		return e.refuse(v, fmt.Errorf("the value at %s flattens to the same name; remove one of the two, or nest both alike", first))
	}
	written[string(e.key)] = v.Pos
	name, err := propertiesText(e.key, " =:#!")
	if err != nil {
		return e.refuse(v, err)
	}
	e.add(string(name) + "=")
	defer e.add("\n")
	switch v.Kind {
	case List:
		return nil // Spring's spelling of an empty list
	case Object:
		return e.refuse(v, errors.New("a properties file cannot hold an empty object; give it a key, or remove it"))
	default:
		return e.flat(v, "a properties file", escapeProperties)
	}
}

var propertiesEscapes = map[rune]string{'\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`, '\f': `\f`}

// propertiesText writes only ASCII, so that it does not matter which encoding
// the reader assumes.
func propertiesText(s []byte, special string) ([]byte, error) {
	if !utf8.Valid(s) {
		return nil, errNotUTF8
	}
	var out []byte
	for i, r := range string(s) {
		switch escape, ok := propertiesEscapes[r]; {
		case ok:
			out = append(out, escape...)
		case r < ' ' || r > '~':
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04X`, unit)
			}
		case r == ' ' && i == 0, strings.ContainsRune(special, r):
			out = append(out, '\\', byte(r))
		default:
			out = append(out, byte(r))
		}
	}
	return out, nil
}
