package spring

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/resound/resound/schema/format"
)

var (
	listIndex = regexp.MustCompile(`\[[0-9]+\].*`)
	segment   = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
)

// merge takes each key from the first source that has it, and a list from that source alone.
func merge(sources []source) []format.Field {
	winner := map[string]int{}
	for i, s := range slices.Backward(sources) {
		for _, p := range s.properties {
			winner[listIndex.ReplaceAllString(p.Key, "")] = i
		}
	}
	var merged document
	for i, s := range slices.Backward(sources) {
		for _, p := range s.properties {
			if winner[listIndex.ReplaceAllString(p.Key, "")] == i {
				merged.set(p.Key, p.Value)
			}
		}
	}
	return merged.properties
}

// A tree may have both a value and branches, as "a=1" and "a.b=2" give it.
type tree struct {
	value    *format.Value
	names    []string
	branches map[string]*tree
}

// nest returns a value that flattens to these properties.
func nest(properties []format.Field) *format.Value {
	root := &tree{branches: map[string]*tree{}}
	for _, p := range properties {
		t := root
		for _, name := range segments(p.Key) {
			if t.branches[name] == nil {
				t.names, t.branches[name] = append(t.names, name), &tree{branches: map[string]*tree{}}
			}
			t = t.branches[name]
		}
		t.value = p.Value
	}
	return object(root.fields("")...)
}

// segments leaves a key whole if its parts would not join to it again.
func segments(key string) []string {
	names, joined := segment.FindAllString(key, maxDepth), ""
	for _, name := range names {
		joined = join(joined, name)
	}
	if joined != key || key == "" {
		return []string{key}
	}
	return names
}

func (t *tree) fields(prefix string) (fields []format.Field) {
	for _, name := range t.names {
		key, branch := join(prefix, name), t.branches[name]
		if fields = append(fields, field(key, branch.nested())); branch.value != nil {
			fields = append(fields, branch.fields(key)...)
		}
	}
	return fields
}

func (t *tree) nested() *format.Value {
	if t.value != nil {
		return t.value
	}
	items := make([]*tree, len(t.names))
	for i := range items {
		if items[i] = t.branches[fmt.Sprintf("[%d]", i)]; items[i] == nil || items[i].value != nil && len(items[i].names) > 0 {
			return object(t.fields("")...)
		}
	}
	list := &format.Value{Kind: format.List}
	for _, item := range items {
		list.Items = append(list.Items, item.nested())
	}
	return list
}
