package format

import (
	"errors"
	"regexp"
	"slices"
)

// A list that is wider than this gets a line for each item.
const tomlWidth = 72

var tomlBareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func (e *encoder) tomlDocument(v *Value) *Error {
	if err := e.needObject(v, "TOML"); err != nil {
		return err
	}
	return e.tomlTable(v, "")
}

// hasHeader reports whether v is written as [table] or [[table]].
func hasHeader(v *Value) bool {
	return v.Kind == Object || len(v.Items) > 0 && !slices.ContainsFunc(v.Items, func(item *Value) bool { return item.Kind != Object })
}

// tomlTable writes plain keys first, since a header ends the table above it.
func (e *encoder) tomlTable(v *Value, prefix string) *Error {
	if e.full() {
		return e.refuse(v, errFull)
	}
	for _, f := range e.fields(v) {
		if hasHeader(f.Value) {
			continue
		}
		if err := e.tomlPair(f, isWide(f.Value)); err != nil {
			return err
		}
		e.add("\n")
	}
	for _, f := range e.fields(v) {
		if !hasHeader(f.Value) {
			continue
		}
		key, err := tomlKey(f.Key)
		if err != nil {
			return e.refuse(f.Value, err)
		}
		if err := e.tomlSections(f.Value, prefix+key); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) tomlSections(v *Value, name string) *Error {
	if v.Kind == Object {
		// The header of a table that has only tables goes without saying.
		if len(v.Fields) == 0 || slices.ContainsFunc(v.Fields, func(f Field) bool { return !hasHeader(f.Value) }) {
			e.header("[" + name + "]")
		}
		return e.tomlTable(v, name+".")
	}
	for _, item := range e.items(v) {
		e.header("[[" + name + "]]")
		if err := e.tomlTable(item, name+"."); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) header(line string) {
	if e.Size() > 0 {
		e.add("\n")
	}
	e.add(line + "\n")
}

func tomlKey(key string) (string, error) {
	if tomlBareKey.MatchString(key) {
		return key, nil
	}
	escaped, err := appendEscaped(nil, []byte(key))
	return `"` + string(escaped) + `"`, err
}

func isWide(v *Value) bool {
	width := 0
	for _, item := range v.Items {
		width += len(`"", `) + len(item.Scalar) + item.Text.Size() + 8*(len(item.Items)+len(item.Fields))
	}
	return width > tomlWidth
}

func (e *encoder) tomlPair(f Field, wide bool) *Error {
	key, err := tomlKey(f.Key)
	if err != nil {
		return e.refuse(f.Value, err)
	}
	e.add(key + " = ")
	if wide {
		return e.tomlList(f.Value, "[\n  ", ",\n  ", ",\n]")
	}
	return e.tomlInline(f.Value)
}

func (e *encoder) tomlInline(v *Value) *Error {
	switch {
	case e.full():
		return e.refuse(v, errFull)
	case v.Kind == Null:
		return e.refuse(v, errors.New("TOML has no null; give it a value, or remove it"))
	case v.Kind == Number:
		return e.refuse(v, e.apply(checkNumber64, Literal([]byte(v.Scalar))))
	case v.Kind == HostNumber:
		return e.refuse(v, e.apply(checkNumber64, v.Text))
	case len(v.Items) > 0:
		return e.tomlList(v, "[", ", ", "]")
	case len(v.Fields) == 0:
		return e.jsonLeaf(v)
	}
	before := "{ "
	for _, f := range e.fields(v) {
		e.add(before)
		if err := e.tomlPair(f, false); err != nil {
			return err
		}
		before = ", "
	}
	e.add(" }")
	return nil
}

func (e *encoder) tomlList(v *Value, before, between, after string) *Error {
	for _, item := range e.items(v) {
		e.add(before)
		if err := e.tomlInline(item); err != nil {
			return err
		}
		before = between
	}
	e.add(after)
	return nil
}
