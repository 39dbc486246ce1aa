package format

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Format is a way to write a value as a file.
type Format string

// The formats.
const (
	YAML Format = "yaml"
	JSON Format = "json"
	// Plain is for files that are given as text. It holds no values.
	Plain Format = "text"
)

var (
	encoders = map[Format]func(*encoder, *Value) *Error{
		YAML: (*encoder).yamlDocument,
		JSON: (*encoder).jsonDocument,
		Plain: func(_ *encoder, v *Value) *Error {
			return refuse(v, errors.New(`this file's format is text, which holds no values; set format = "yaml" or "json", or use content`))
		},
	}
	extensions = map[string]Format{".yaml": YAML, ".yml": YAML, ".json": JSON}
)

// Formats lists every format, sorted.
func Formats() []Format { return slices.Sorted(maps.Keys(encoders)) }

// ByExtension returns the format that a file's name implies.
func ByExtension(name string) Format {
	if f, ok := extensions[strings.ToLower(path.Ext(name))]; ok {
		return f
	}
	return Plain
}

// An Error is a value that a format cannot hold. It never quotes the value.
type Error struct {
	// Key is the path to the value, such as db.hosts[2]; empty for the root.
	Key string
	Pos Pos
	Err error
}

func (e *Error) Error() string {
	if e.Key == "" {
		return e.Err.Error()
	}
	return fmt.Sprintf("key %q: %v", e.Key, e.Err)
}

func refuse(v *Value, err error) *Error {
	if err == nil {
		return nil
	}
	return &Error{Pos: v.Pos, Err: err}
}

func (e *Error) underKey(key string) *Error {
	e.Key = "." + key + e.Key
	return e
}

func (e *Error) underIndex(i int) *Error {
	e.Key = fmt.Sprintf("[%d]%s", i, e.Key)
	return e
}

// Encode writes v as a file of at most limit bytes. A value that f cannot hold
// gives an *Error.
func (f Format) Encode(v *Value, limit int) (Text, error) {
	encode, ok := encoders[f]
	if !ok {
		return nil, fmt.Errorf("unknown format %q", f)
	}
	e := encoder{Builder: Builder{literal: make([]byte, 0, 1024)}, limit: limit}
	err := encode(&e, v)
	if e.full() {
		return nil, &Error{Pos: v.Pos, Err: fmt.Errorf("the file would be larger than %d bytes; split it", limit)}
	}
	if err != nil {
		err.Key = strings.TrimPrefix(err.Key, ".")
		return nil, err
	}
	return e.Text(), nil
}

type encoder struct {
	Builder
	limit int
}

// Shared nodes can make a tree far larger than its memory, so encoders ask at
// every value whether to go on.
func (e *encoder) full() bool { return e.Size() > e.limit }

var errFull = errors.New("past the size limit")

func (e *encoder) newline(depth int) {
	e.add("\n")
	for range depth {
		e.add("  ")
	}
}
