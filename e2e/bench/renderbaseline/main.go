// Renderbaseline is what the renderer is measured against: the least that a
// program can do with the benchmark's repository and the stock libraries. It
// parses each file once, evaluates it with HCL for each target and encodes the
// result with the YAML library, on all cores. It checks nothing, and makes no
// bundles or digests.
//
// It renders the current folder. With -print it writes the files as one JSON
// object, by env/idc/app.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"runtime"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
)

func main() {
	show := flag.Bool("print", false, "print the files")
	flag.Parse()
	targets, base := loadTargets(), parse("bases/service/app.hcl").Blocks[0]
	files := map[string]string{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, app := range must(os.ReadDir("apps")) {
		group.Go(func() error {
			own := parse("apps/" + app.Name() + "/app.hcl").Blocks[0]
			for _, t := range targets {
				scope := t.scope.NewChild()
				scope.Variables = map[string]cty.Value{"app": cty.StringVal(app.Name())}
				values := map[string]any{}
				for _, layer := range append(t.layers(base, scope), t.layers(own, scope)...) {
					merge(values, layer)
				}
				content := string(must(yaml.Marshal(values)))
				mu.Lock()
				files[t.env+"/"+t.idc+"/"+app.Name()] = content
				mu.Unlock()
			}
			return nil
		})
	}
	_ = group.Wait() // a failure ends the process
	if *show {
		must(os.Stdout.Write(must(json.Marshal(files))))
	} else {
		fmt.Println(len(files), "files")
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func parse(name string) *hclsyntax.Body {
	file, diags := hclsyntax.ParseConfig(must(os.ReadFile(name)), name, hcl.InitialPos)
	if diags.HasErrors() {
		log.Fatal(diags)
	}
	return file.Body.(*hclsyntax.Body)
}

type target struct {
	env, idc string
	scope    *hcl.EvalContext
}

// loadTargets evaluates the resources once for each target, not for each app.
func loadTargets() []target {
	resources := parse("resources/stores.hcl").Blocks
	var targets []target
	for _, env := range parse("resound.hcl").Blocks {
		for _, idc := range env.Body.Blocks {
			t := target{env: env.Labels[0], idc: idc.Labels[0]}
			t.scope = &hcl.EvalContext{Variables: map[string]cty.Value{"env": cty.StringVal(t.env), "idc": cty.StringVal(t.idc)}}
			t.scope.Variables["resource"] = t.resources(resources)
			targets = append(targets, t)
		}
	}
	return targets
}

func (t target) resources(blocks hclsyntax.Blocks) cty.Value {
	byKind := map[string]map[string]cty.Value{}
	for _, b := range blocks {
		values := map[string]cty.Value{}
		for _, layer := range t.layers(b, t.scope) {
			maps.Copy(values, layer.AsValueMap())
		}
		if byKind[b.Labels[0]] == nil {
			byKind[b.Labels[0]] = map[string]cty.Value{}
		}
		byKind[b.Labels[0]][b.Labels[1]] = cty.ObjectVal(values)
	}
	kinds := map[string]cty.Value{}
	for kind, named := range byKind {
		kinds[kind] = cty.ObjectVal(named)
	}
	return cty.ObjectVal(kinds)
}

// layers evaluates the values of b, and of those of its when blocks that apply.
// These are written in the order in which they do.
func (t target) layers(b *hclsyntax.Block, scope *hcl.EvalContext) []cty.Value {
	v, diags := b.Body.Attributes["values"].Expr.Value(scope)
	if diags.HasErrors() {
		log.Fatal(diags)
	}
	layers := []cty.Value{v}
	for _, when := range b.Body.Blocks {
		if s := when.Labels[0]; s == "*/"+t.idc || s == t.env || s == t.env+"/"+t.idc {
			layers = append(layers, t.layers(when, scope)...)
		}
	}
	return layers
}

func merge(into map[string]any, object cty.Value) {
	for key, v := range object.AsValueMap() {
		if lower, ok := into[key].(map[string]any); ok && v.Type().IsObjectType() {
			merge(lower, v)
		} else {
			into[key] = native(v)
		}
	}
}

func native(v cty.Value) any {
	switch t := v.Type(); {
	case t == cty.String:
		return v.AsString()
	case t == cty.Bool:
		return v.True()
	case t == cty.Number:
		n := v.AsBigFloat()
		if whole, _ := n.Int64(); n.IsInt() {
			return whole
		}
		f, _ := n.Float64()
		return f
	case t.IsObjectType():
		fields := map[string]any{}
		merge(fields, v)
		return fields
	default:
		var items []any
		for _, item := range v.AsValueSlice() {
			items = append(items, native(item))
		}
		return items
	}
}
