package proxy

import (
	"strings"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/store"
)

// State is what an IDC holds for one target.
type State struct {
	// Heads are by app, and Echoes by app and host.
	Heads    map[string]schema.Head
	Echoes   map[string]map[string]schema.Echo
	Verdicts map[schema.Commit]schema.Verdict
}

func newState() State {
	return State{map[string]schema.Head{}, map[string]map[string]schema.Echo{}, map[schema.Commit]schema.Verdict{}}
}

// Apply takes in one change, and returns the app that it concerns, if any. A
// record that cannot be decoded, or lies under another's name, counts as gone.
func (s State) Apply(c *api.Change) (app string) {
	switch c.GetKind() {
	case api.Change_KIND_HEAD:
		app = c.GetName()
		set(s.Heads, app, c.GetRecord(), func(h schema.Head) string { return h.App })
	case api.Change_KIND_ECHO:
		var host string
		app, host, _ = strings.Cut(c.GetName(), "/")
		if s.Echoes[app] == nil {
			s.Echoes[app] = map[string]schema.Echo{}
		}
		set(s.Echoes[app], host, c.GetRecord(), func(e schema.Echo) string { return e.Host })
	case api.Change_KIND_VERDICT:
		set(s.Verdicts, schema.Commit(c.GetName()), c.GetRecord(), func(v schema.Verdict) schema.Commit { return v.Commit })
	}
	return app
}

func set[K comparable, R schema.Record](records map[K]R, key K, encoded []byte, keyOf func(R) K) {
	if r, err := schema.Decode[R](encoded); err == nil && keyOf(r) == key {
		records[key] = r
	} else {
		delete(records, key)
	}
}

// changes lists what turns an empty state into s.
func (s State) changes(verdictsOnly bool) []*api.Change {
	var all []*api.Change
	add := func(kind api.Change_Kind, name string, record []byte) {
		all = append(all, &api.Change{Kind: kind, Name: name, Record: record})
	}
	for c, v := range s.Verdicts {
		add(api.Change_KIND_VERDICT, string(c), schema.Encode(v))
	}
	if verdictsOnly {
		return all
	}
	for app, h := range s.Heads {
		add(api.Change_KIND_HEAD, app, schema.Encode(h))
	}
	for app, echoes := range s.Echoes {
		for host, e := range echoes {
			add(api.Change_KIND_ECHO, app+"/"+host, schema.Encode(e))
		}
	}
	return all
}

// keys lists the records of s, which is the state of t.
func (s State) keys(t schema.Target) []store.Key {
	var keys []store.Key
	for app := range s.Heads {
		keys = append(keys, store.Key{Target: t, Kind: store.Heads, Name: app})
	}
	for app, echoes := range s.Echoes {
		for host := range echoes {
			keys = append(keys, store.EchoKey(t, app, host))
		}
	}
	for c := range s.Verdicts {
		keys = append(keys, store.Key{Target: t, Kind: store.Verdicts, Name: string(c)})
	}
	return keys
}
