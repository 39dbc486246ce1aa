// Package conform checks values against a JSON Schema, without judging what
// only a host knows, and within a budget.
package conform

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/resound/resound/renderer/internal/budget"
	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema/format"
)

// A Schema serves one goroutine.
type Schema struct {
	compiled *jsonschema.Schema
	// current is the check in progress.
	current *check
}

// A ReadFunc returns a file of the repository. Its error reads on from the name.
type ReadFunc func(name string) ([]byte, error)

const root = "file:///"

// Compile reads the named schema, and those that it refers to, through read
// alone. The drafts' own schemas are built in.
func Compile(name string, read ReadFunc, meter *budget.Meter) (*Schema, error) {
	s, c, seen := &Schema{}, jsonschema.NewCompiler(), 0
	c.UseLoader(loader{read, meter})
	c.UseRegexpEngine(s.patterns(meter))
	var subschemas []*jsonschema.Schema
	// The library has no way to stop, but it calls a vocabulary for every subschema.
	c.AssertVocabs()
	c.RegisterVocabulary(&jsonschema.Vocabulary{
		URL: "urn:resound:watch",
		Compile: func(ctx *jsonschema.CompilerContext, keywords map[string]any) (jsonschema.SchemaExt, error) {
			// It finds each subschema by searching those before it.
			if seen++; !meter.Spend(100 + seen/32) {
				return nil, budget.ErrSpent
			}
			subschemas = append(subschemas, ctx.Enqueue(nil))
			return newWatch(s, keywords), nil
		},
	})
	var err error
	s.compiled, err = c.Compile(root + (&url.URL{Path: name}).EscapedPath())
	if failed, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, failed.Err
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return nil, fmt.Errorf("%s is not a JSON Schema: %s", name, firstLeaf(cause))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", name, strings.ReplaceAll(err.Error(), root, ""))
	}
	for _, sub := range subschemas {
		s.prepay(sub)
	}
	return s, nil
}

type loader struct {
	read  ReadFunc
	meter *budget.Meter
}

func (l loader) Load(address string) (any, error) {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, root) {
		return nil, fmt.Errorf("%s is not in this repository, and nothing is fetched; commit a copy, and refer to it by a relative path", address)
	}
	name, f := strings.TrimPrefix(u.Path, "/"), format.JSON
	if format.ByExtension(name) == format.YAML {
		f = format.YAML
	}
	raw, err := l.read(name)
	if err == nil && !l.meter.Spend(2*len(raw)) {
		err = budget.ErrSpent
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	v, err := Read(name, f, raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return new(check).plain(v), nil
}

// Read returns the values of a file, unless readers could differ on them.
func Read(name string, f format.Format, raw []byte) (*format.Value, error) {
	doc, err := parse.Read(f, raw)
	if err != nil {
		return nil, err
	}
	if doc.Doubt != nil {
		return nil, doc.Doubt
	}
	return value(name, doc.Root), nil
}

func value(file string, n *parse.Node) *format.Value {
	v := &format.Value{Kind: n.Kind, Pos: format.Pos{File: file, Line: max(n.Line, 1), Column: 1}}
	if n.Kind == format.String {
		v.Text = format.Literal([]byte(n.Scalar))
	} else {
		v.Scalar = n.Scalar
	}
	for _, child := range n.Children {
		if n.Kind == format.List {
			v.Items = append(v.Items, value(file, child))
		} else {
			v.Fields = append(v.Fields, format.Field{Key: child.Key, Value: value(file, child)})
		}
	}
	return v
}

// A watch sees each value that one subschema is applied to.
type watch struct {
	schema *Schema
	steps  int
	// condition is the subschema's "if".
	condition any
}

func newWatch(s *Schema, keywords map[string]any) watch {
	w := watch{schema: s, steps: 2, condition: keywords["if"]}
	for word, argument := range keywords {
		if list, ok := argument.([]any); ok && word != "enum" {
			w.steps += len(list)
		}
	}
	if patterns, ok := keywords["patternProperties"].(map[string]any); ok {
		w.steps += len(patterns)
	}
	return w
}

// spent unwinds the library.
type spent struct{}

func (w watch) Validate(ctx *jsonschema.ValidatorContext, v any) {
	c, steps := w.schema.current, w.steps
	switch v := v.(type) {
	case string:
		steps += len(v) / 8
	case []any:
		steps += len(v)
	case map[string]any:
		steps += len(v)
	}
	w.schema.pay(steps)
	if w.condition != nil {
		if at, _ := c.find(ctx.ValueLocation()); c.looksAtUnknown(w.condition, at) {
			c.undecided[at] = true
		}
	}
}
