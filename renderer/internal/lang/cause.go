package lang

import (
	"cmp"
	"slices"

	"github.com/resound/resound/renderer/internal/eval"
)

var owners = []eval.Owner{eval.OwnerApp, eval.OwnerBase, eval.OwnerResource, eval.OwnerFallback}

func compareOrigins(a, b eval.Origin) int {
	return cmp.Or(cmp.Compare(slices.Index(owners, a.Kind), slices.Index(owners, b.Kind)), cmp.Compare(a.Name, b.Name))
}

// Causes returns the origins that the values which differ come from: the app
// first, then bases, resources and fallbacks.
func Causes(before, after []Setting) []eval.Origin {
	type id struct{ block, file, key string }
	gone := map[id]Setting{}
	for _, s := range before {
		gone[id{s.Block, s.File, s.Key}] = s
	}
	var causes []eval.Origin
	for _, now := range after {
		key := id{now.Block, now.File, now.Key}
		if was, ok := gone[key]; !ok {
			causes = append(causes, now.Layer.Origin)
		} else if was.Value != now.Value {
			causes = append(causes, causesOf(was, now)...)
		}
		delete(gone, key)
	}
	for _, was := range gone {
		causes = append(causes, was.Layer.Origin)
	}
	slices.SortFunc(causes, compareOrigins)
	return slices.Compact(causes)
}

func causesOf(was, now Setting) []eval.Origin {
	if was.Layer.Origin != now.Layer.Origin {
		// The upper one began or ceased to override the other.
		return []eval.Origin{slices.MinFunc([]eval.Origin{now.Layer.Origin, was.Layer.Origin}, func(a, b eval.Origin) int {
			return cmp.Compare(slices.Index(owners, a.Kind), slices.Index(owners, b.Kind))
		})}
	}
	var causes []eval.Origin
	for origin, values := range now.inputs {
		if old, ok := was.inputs[origin]; ok && old != values {
			causes = append(causes, origin)
		}
	}
	if causes == nil {
		return []eval.Origin{now.Layer.Origin}
	}
	return causes
}
