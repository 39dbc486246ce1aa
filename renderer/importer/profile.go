package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/schema/format"
)

// unset is the kind of a layer's key that removes the one beneath it.
const unset format.Kind = 255

var profileName = regexp.MustCompile(`^((?:.*/)?(?:application|bootstrap))-([^/]+)(\.(?i:ya?ml|properties))$`)

// groupProfiles gives each input a block, except the Spring profiles that can
// be layers of one.
func (s *session) groupProfiles() []*block {
	var blocks []*block
	for _, f := range s.files {
		if !profileName.MatchString(f.Name) {
			blocks = append(blocks, &block{name: f.Name, base: f})
		}
	}
	for _, f := range s.files {
		m := profileName.FindStringSubmatch(f.Name)
		if m == nil {
			continue
		}
		stem, env := m[1], m[2]
		b := &block{name: stem + m[3]}
		i := slices.IndexFunc(blocks, func(b *block) bool { return isBaseName(b.name, stem) })
		if i >= 0 {
			b = blocks[i]
		}
		if f.apart = s.whyApart(f, env, stem, b); f.apart != "" || f.reason != "" {
			blocks = append(blocks, &block{name: f.Name, base: f})
			continue
		}
		if f.env, b.layers = env, append(b.layers, f); i < 0 {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

func isBaseName(name, stem string) bool {
	ext, ok := strings.CutPrefix(name, stem+".")
	return ok && slices.Contains([]string{"yaml", "yml", "properties"}, strings.ToLower(ext))
}

func (s *session) whyApart(f *file, env, stem string, b *block) string {
	bases, rivals := 0, 0
	for _, other := range s.files {
		if isBaseName(other.Name, stem) {
			bases++
		} else if isBaseName(other.Name, stem+"-"+env) && other != f {
			rivals++
		}
	}
	switch {
	case !slices.Contains(s.envs, env):
		return fmt.Sprintf("the profile %q is no env of resound.hcl", env)
	case f.reason != "":
		return ""
	case slices.ContainsFunc(slices.Collect(maps.Keys(s.taken)), func(name string) bool { return isBaseName(name, stem) }):
		return "its base file was imported earlier"
	case bases > 1 || rivals > 0:
		return "Spring would choose between files that differ only in their extension"
	case b.form() != Values:
		return b.name + " is not values"
	case format.ByExtension(b.name) != f.format:
		return b.name + " has another format"
	case b.base == nil:
		return ""
	}
	if key := springDiffers(b.base.doc.Root, f.doc.Root, merge(b.base.doc.Root, b.overlay(f))); key != "" {
		return fmt.Sprintf("Spring would merge %q differently", key)
	}
	return ""
}

func (b *block) layer(env string) *file {
	if i := slices.IndexFunc(b.layers, func(f *file) bool { return f.env == env }); i >= 0 {
		return b.layers[i]
	}
	return nil
}

// values returns what the file should hold in env; nil if it is not there.
func (b *block) values(env string) *parse.Node {
	switch f := b.layer(env); {
	case f == nil && b.base == nil:
		return nil
	case f == nil:
		return b.base.doc.Root
	case b.base == nil:
		return f.doc.Root
	default:
		return merge(b.base.doc.Root, b.overlay(f))
	}
}

// overlay returns a profile as a layer. Spring replaces a list as a whole, so
// where lists are flat keys, the base's other items have to go.
func (b *block) overlay(f *file) *parse.Node {
	if b.base == nil || f.format != format.Properties {
		return f.doc.Root
	}
	layer, replaced := &parse.Node{Kind: format.Object}, map[string]bool{}
	for _, n := range f.doc.Root.Children {
		layer.Set(n.Key, n)
		replaced[listOf(n.Key)] = true
	}
	for _, n := range b.base.doc.Root.Children {
		if replaced[listOf(n.Key)] && layer.Get(n.Key) == nil {
			layer.Set(n.Key, &parse.Node{Kind: unset})
		}
	}
	return layer
}

var listIndex = regexp.MustCompile(`\[\d+\].*`)

func listOf(key string) string { return listIndex.ReplaceAllString(key, "") }

// merge does to nodes what a when block does to values.
func merge(lower, upper *parse.Node) *parse.Node {
	if lower == nil || upper == nil || lower.Kind != format.Object || upper.Kind != format.Object {
		if upper == nil {
			return lower
		}
		return upper
	}
	merged := &parse.Node{Kind: format.Object, Line: lower.Line, Above: lower.Above, Beside: lower.Beside}
	for _, n := range slices.Concat(lower.Children, upper.Children) {
		if merged.Get(n.Key) != nil {
			continue
		}
		if child := merge(lower.Get(n.Key), upper.Get(n.Key)); child.Kind != unset {
			merged.Set(n.Key, child)
		}
	}
	return merged
}

// springDiffers returns a key that Spring, given both files, would bind
// otherwise than from the merged one.
func springDiffers(base, profile, merged *parse.Node) string {
	want, over, got := springView(base), springView(profile), springView(merged)
	maps.Copy(want, over)
	for _, view := range []map[string]string{got, want} {
		for _, key := range slices.Sorted(maps.Keys(view)) {
			if got[key] != want[key] {
				return key
			}
		}
	}
	return ""
}

var looseBinding = strings.NewReplacer("-", "", "_", "")

// springView flattens a file. It gathers what Spring overrides as one: the
// items of a list, and the spellings of a name (max-size, maxSize).
func springView(root *parse.Node) map[string]string {
	gathered := map[string][]string{}
	root.Walk(func(path string, n, _ *parse.Node) {
		if len(n.Children) == 0 && n.Kind != format.Object {
			name := looseBinding.Replace(strings.ToLower(listOf(path)))
			gathered[name] = append(gathered[name], fmt.Sprintf("%q=%q", path, n.Scalar))
		}
	})
	view := map[string]string{}
	for name, pairs := range gathered {
		slices.Sort(pairs)
		view[name] = strings.Join(pairs, "")
	}
	return view
}
