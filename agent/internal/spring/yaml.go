package spring

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

const maxDepth = 200

var errTooLarge = errors.New("it is too deep or too large once flattened")

func readYAML(content []byte) (docs []document, err error) {
	f := flattener{budget: schema.MaxBundleBytes}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			// Not wrapped: the parser may quote the text.
			return nil, errors.New("it is not valid YAML")
		}
		root, path := doc.Content[0], ""
		if root.ShortTag() == "!!null" {
			continue
		} else if root.Kind != yaml.MappingNode {
			path = "document"
		}
		f.document = document{}
		if err := f.walk(path, root, 0); err != nil {
			return nil, err
		}
		docs = append(docs, f.document)
	}
}

// A flattener follows Spring's YamlProcessor.
type flattener struct {
	document
	// budget bounds the work that aliases can ask for.
	budget int
}

func (f *flattener) spend(bytes, depth int) error {
	if f.budget -= bytes + 32; f.budget < 0 || depth > maxDepth {
		return errTooLarge
	}
	return nil
}

func (f *flattener) walk(path string, n *yaml.Node, depth int) error {
	if err := f.spend(len(path)+len(n.Value), depth); err != nil {
		return err
	}
	switch n = resolved(n); {
	case n.Kind == yaml.MappingNode:
		entries, err := f.entries(n, depth)
		for i := 0; err == nil && i < len(entries); i++ {
			err = f.walk(join(path, entries[i].key), entries[i].value, depth+1)
		}
		return err
	case n.Kind == yaml.ScalarNode:
		f.set(path, scalar(n))
	case len(n.Content) == 0:
		f.set(path, text(""))
	}
	for i, item := range n.Content {
		if err := f.walk(fmt.Sprintf("%s[%d]", path, i), item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func join(path, key string) string {
	if path == "" || strings.HasPrefix(key, "[") {
		return path + key
	}
	return path + "." + key
}

type entry struct {
	key   string
	value *yaml.Node
}

// entries applies "<<": a mapping's own key wins, and then the first that was merged.
func (f *flattener) entries(n *yaml.Node, depth int) (all []entry, err error) {
	if err := f.spend(16*len(n.Content), depth); err != nil {
		return nil, err
	}
	at, own := map[string]int{}, map[string]bool{}
	add := func(e entry, wins bool) {
		if i, known := at[e.key]; !known {
			at[e.key], all = len(all), append(all, e)
		} else if wins {
			all[i] = e
		}
	}
	for i := 0; i < len(n.Content); i += 2 {
		k, v := resolved(n.Content[i]), resolved(n.Content[i+1])
		if k.ShortTag() == "!!merge" {
			merged, err := f.merged(v, depth+1)
			if err != nil {
				return nil, err
			}
			for _, e := range merged {
				add(e, false)
			}
			continue
		}
		key := keyOf(k)
		if own[key] || k.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("the key on line %d is repeated, or is a list or a mapping", k.Line)
		}
		own[key] = true
		add(entry{key, v}, true)
	}
	return all, nil
}

func (f *flattener) merged(n *yaml.Node, depth int) (all []entry, err error) {
	mappings := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		mappings = n.Content
	}
	for _, m := range mappings {
		if resolved(m).Kind != yaml.MappingNode {
			return nil, fmt.Errorf("<< needs a mapping on line %d", m.Line)
		}
		entries, err := f.entries(resolved(m), depth)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// keyOf puts a key that is not a string in brackets.
func keyOf(n *yaml.Node) string {
	if v := scalar(n); v.Kind != format.String {
		return "[" + v.Scalar + "]"
	}
	return n.Value
}
