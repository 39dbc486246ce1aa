package renderer

import (
	"maps"
	"slices"
	"strings"

	"github.com/resound/resound/schema"
)

// A Query chooses resources. The zero one chooses all.
type Query struct {
	// Text is TYPE.NAME for that resource alone, or else a part of a name, a
	// description or an address, in any letter case.
	Text string
	Type string
	// Targets leaves out the other targets, and resources that are only in those.
	Targets schema.Selector
}

// A Usage is a resource and the apps that take it.
type Usage struct {
	Resource
	// Apps gives the targets in which each does.
	Apps map[string][]schema.Target `json:"apps"`
}

// Usages searches the catalogue. They are sorted by type and name.
func (r *Result) Usages(q Query) []Usage {
	all := r.Resources()
	if i := slices.IndexFunc(all, func(res Resource) bool { return res.ID() == q.Text }); i >= 0 {
		all = all[i : i+1]
	}
	found := []Usage{}
	outside := func(t schema.Target) bool { return !q.Targets.Matches(t) }
	users := map[string][]*App{}
	for _, app := range r.Apps {
		for id := range app.Uses.Resources {
			users[id] = append(users[id], app)
		}
	}
	for _, res := range all {
		maps.DeleteFunc(res.Addresses, func(t schema.Target, _ []string) bool { return outside(t) })
		if len(res.Addresses) == 0 || q.Type != "" && q.Type != res.Type || !mentions(res, q.Text) {
			continue
		}
		u := Usage{res, map[string][]schema.Target{}}
		for _, app := range users[res.ID()] {
			if targets := slices.DeleteFunc(slices.Clone(app.Uses.Resources[res.ID()]), outside); len(targets) > 0 {
				u.Apps[app.Name] = targets
			}
		}
		found = append(found, u)
	}
	return found
}

func mentions(res Resource, text string) bool {
	known := slices.Concat(slices.Collect(maps.Values(res.Addresses))...)
	return slices.ContainsFunc(append(known, res.ID(), res.Description), func(s string) bool {
		return strings.Contains(strings.ToLower(s), strings.ToLower(text))
	})
}
