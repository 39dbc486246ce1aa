package fleetcmd

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
	"github.com/resound/resound/syncer/rollout"
)

// An undoing finds the one commit that a rollback undoes in all its targets. Left
// to itself, a target that the bad release has yet to reach would undo a good one.
type undoing struct {
	// prefix starts the commit's hash. If it is empty, the commit is the last that
	// changed app.
	prefix, app string

	mu       sync.Mutex
	verdicts map[schema.Commit]schema.Verdict
}

// survey takes in what one target knows.
func (u *undoing) survey(session *proxy.Session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.verdicts == nil {
		u.verdicts = map[schema.Commit]schema.Verdict{}
	}
	last := rollout.LastChange(session.State.Heads[u.app]).Commit
	for c, v := range session.State.Verdicts {
		if u.prefix == "" && c == last || u.prefix != "" && strings.HasPrefix(string(c), u.prefix) {
			u.verdicts[c] = v
		}
	}
}

// commit returns the verdict of the commit to undo, and how many commits fit.
func (u *undoing) commit() (schema.Verdict, int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.verdicts) == 0 {
		return schema.Verdict{}, 0
	}
	found := slices.Collect(maps.Values(u.verdicts))
	return slices.MaxFunc(found, func(a, b schema.Verdict) int { return a.Judged.Compare(b.Judged) }), len(found)
}

// undo rolls back what the commit changed in the session's target.
func (o *operation) undo(session *proxy.Session, u *undoing) []actionRow {
	t, order := session.Target(), o.order
	v, fits := u.commit()
	order.Before = v.Judged
	changed := v.Changed[t]
	switch {
	case u.prefix != "" && fits > 1:
		return []actionRow{{Target: t, App: orDash(u.app), State: schema.Failure, Description: "several commits start with " + u.prefix}}
	case u.app == "":
		return act(session, changed, order)
	case fits == 0 && u.prefix == "": // its verdict is long gone, so the history decides
	case fits == 0:
		return nil
	case !slices.Contains(changed, u.app):
		return []actionRow{{Target: t, App: u.app, Description: "commit " + v.Commit.Short() + " did not change it here; use --to for another release"}}
	}
	return act(session, []string{u.app}, order)
}
