package lang

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema/format"
)

// ResourceDir holds the resource files, at any depth.
const ResourceDir = "resources"

type resourceID struct{ kind, name string }

func (id resourceID) String() string { return id.kind + "." + id.name }

// A resource is one block, compiled.
type resource struct {
	id       resourceID
	at       format.Pos
	layers   layers
	mistakes diag.List
}

type resourceFile struct {
	resources []*resource
	// unread are mistakes that may hide a resource of any name.
	unread diag.List
}

var (
	resourceFileShape = syntax.Shape{Name: "a resource file", Blocks: map[string][]string{"resource": {"TYPE", "NAME"}}}
	resourceShape     = syntax.Shape{Name: "a resource block", Attrs: []string{"description", "values"}, Blocks: whenBlocks}
)

func isResourceFile(name string) bool { return strings.HasSuffix(strings.ToLower(name), ".hcl") }

func (f *Fleet) loadResourceFile(r *tree.Reader, name string) *resourceFile {
	file := &resourceFile{}
	raw, err := r.File(name)
	if err != nil {
		file.unread.Errorf(format.Pos{File: name}, "this %v", err)
		return file
	}
	d := parse(name, raw, &file.unread)
	if d == nil {
		return file
	}
	resourceFileShape.Check(&hclsyntax.Body{Attributes: d.body.Attributes}, &file.unread)
	for _, b := range d.body.Blocks {
		// One by one, so that a repeated resource reaches the catalogue, which
		// holds it against that resource alone.
		if len(resourceFileShape.Check(&hclsyntax.Body{Blocks: hclsyntax.Blocks{b}}, &file.unread)) > 0 {
			file.resources = append(file.resources, f.resource(d, b))
		}
	}
	return file
}

func (f *Fleet) resource(d *document, b *hclsyntax.Block) *resource {
	res := &resource{id: resourceID{b.Labels[0], b.Labels[1]}, at: syntax.At(b.TypeRange)}
	d.report = &res.mistakes
	if res.id.kind == "" || res.id.name == "" {
		res.mistakes.Errorf(res.at, `a label is empty; write resource "TYPE" "NAME"`)
	}
	d.word(b.Body, "description")
	res.layers = f.layers(d, b, resourceShape, []string{"values"})
	return res
}
