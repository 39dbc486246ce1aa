package lang

import (
	"cmp"
	"slices"

	"github.com/resound/resound/renderer/internal/eval"
)

var owners = []eval.Owner{eval.OwnerApp, eval.OwnerBase, eval.OwnerResource, eval.OwnerFallback}

func rank(o eval.Origin) int { return slices.Index(owners, o.Kind) }

func compareOrigins(a, b eval.Origin) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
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
	switch old, writer := was.Layer.Origin, now.Layer.Origin; {
	case rank(old) < rank(writer):
		return []eval.Origin{old} // it ceased to override
	case old != writer:
		return []eval.Origin{writer}
	}
	var causes []eval.Origin
	for _, inputs := range []map[eval.Origin]string{was.inputs, now.inputs} {
		for origin := range inputs {
			old, values := was.inputs[origin], now.inputs[origin]
			// An input that came or went is the writer's doing, unless it stands above the writer.
			if old != values && (old != "" && values != "" || rank(origin) < rank(now.Layer.Origin)) {
				causes = append(causes, origin)
			}
		}
	}
	if causes == nil {
		return []eval.Origin{now.Layer.Origin}
	}
	return causes
}
