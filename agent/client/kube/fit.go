package kube

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// loose is a property: text that takes the type of the field it is for.
type loose string

var anyType = reflect.TypeFor[any]()

// fit shapes parsed values so that encoding/json can decode them into t. Only t
// can say whether "8080" is a number, or "a.b" one key or two. What cannot fit is
// left as it is, for the decoder to name.
func fit(value any, t reflect.Type) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		t = anyType
	}
	switch v := value.(type) {
	case loose:
		return v.fit(t)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = fit(item, typeAt(t, ""))
		}
		return items
	case map[any]any:
		object := map[string]any{}
		for key, field := range v {
			object[fmt.Sprint(key)] = field
		}
		return fitObject(object, t)
	case map[string]any:
		return fitObject(v, t)
	}
	return value
}

func isList(t reflect.Type) bool { return t.Kind() == reflect.Slice || t.Kind() == reflect.Array }

func (l loose) fit(t reflect.Type) any {
	switch text := strings.TrimSpace(string(l)); {
	case isList(t) && t.Elem().Kind() == reflect.Uint8:
		return []byte(l)
	case isList(t):
		items := []any{}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			items = append(items, fit(loose(strings.TrimSpace(item)), t.Elem()))
		}
		return items
	case t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 && json.Valid([]byte(strings.ToLower(text))):
		return json.RawMessage(strings.ToLower(text))
	}
	return string(l)
}

var indexes = strings.NewReplacer("[", ".", "]", "")

func fitObject(object map[string]any, t reflect.Type) any {
	nested := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value := object[key]
		if head, rest, dotted := strings.Cut(indexes.Replace(key), "."); dotted && splits(t, key, value) {
			key, value = head, map[string]any{rest: value}
		}
		if f, ok := field(t, key); ok {
			key = f.Name // so that layers meet whatever their letter case
		}
		merge(nested, map[string]any{key: value})
	}
	for key, value := range nested {
		nested[key] = fit(value, typeAt(t, key))
	}
	keys := slices.SortedFunc(maps.Keys(nested), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	if !isList(t) || strings.Trim(strings.Join(keys, ""), "0123456789") != "" {
		return nested
	}
	items := make([]any, len(keys))
	for i, key := range keys {
		items[i] = nested[key]
	}
	return items
}

// splits reports whether a dotted key is a path in t. A map keeps the keys that
// YAML or JSON gave it, and a map of scalars those of properties too.
func splits(t reflect.Type, key string, value any) bool {
	if t.Kind() == reflect.Struct {
		_, whole := field(t, key)
		return !whole
	}
	_, isProperty := value.(loose)
	inner := typeAt(t, key).Kind()
	return isProperty && (isList(t) || inner > reflect.Float64 && inner != reflect.String)
}

func typeAt(t reflect.Type, key string) reflect.Type {
	if isList(t) || t.Kind() == reflect.Map {
		return t.Elem()
	} else if f, ok := field(t, key); ok {
		return f.Type
	}
	return anyType
}

// field returns the one that JSON calls key, with that as its Name.
func field(t reflect.Type, key string) (found reflect.StructField, ok bool) {
	if t.Kind() != reflect.Struct {
		return found, false
	}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Name = cmp.Or(name, f.Name); f.IsExported() && (f.Name == key || !ok && strings.EqualFold(f.Name, key)) {
			found, ok = f, true
		}
	}
	return found, ok
}

// merge lays over on into: objects deeply, and all else whole.
func merge(into, over map[string]any) {
	for key, value := range over {
		below, _ := into[key].(map[string]any)
		if above, ok := value.(map[string]any); ok && below != nil {
			merge(below, above)
		} else {
			into[key] = value
		}
	}
}
