package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

// Gate says why t may not yet have the bundle that it wants for app, or nil if
// every earlier target has confirmed what the same tip renders for it. recheck
// is when time alone may change that.
func (l *Ledger) Gate(t schema.Target, app string, wants Wants, order []schema.Selector, now time.Time) (wait *rollout.Verdict, recheck time.Time) {
	if len(order) == 0 {
		return nil, recheck
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// The earlier targets may have confirmed a newer tip, which says nothing of this one.
	if s := l.sites[t]; s == nil || s.wants[app] != wants.Apps[app] {
		return &rollout.Verdict{State: schema.Pending, Detail: "publishing"}, recheck
	}

	j := &judge{Ledger: l, now: now}
	inOrder := func(a, b schema.Target) int { return cmp.Or(turn(order, a)-turn(order, b), a.Compare(b)) }
	for _, earlier := range slices.SortedFunc(maps.Keys(l.sites), inOrder) {
		if turn(order, earlier) >= turn(order, t) {
			break
		}
		switch state := j.stands(l.sites[earlier], app); {
		case state == schema.Failure || state == schema.Error:
			return &rollout.Verdict{State: schema.Error, Detail: fmt.Sprintf("blocked by %s in %s", state, earlier), Gated: true}, j.wake
		case state == schema.Pending && wait == nil:
			wait = &rollout.Verdict{State: schema.Pending, Detail: "waiting for " + earlier.String(), Gated: true}
		}
	}
	return wait, j.wake
}

// turn puts the targets that no entry selects last.
func turn(order []schema.Selector, t schema.Target) int {
	if i := slices.IndexFunc(order, func(s schema.Selector) bool { return s.Matches(t) }); i >= 0 {
		return i
	}
	return len(order)
}

// stands is the state of what the tip wants for app at s, as far as it holds up
// later targets.
func (j *judge) stands(s *site, app string) schema.State {
	w := s.wants[app]
	if !s.gate || w == nil || w.Digest == "" {
		return schema.Success
	}
	state := schema.Pending
	if standing := s.standings[app]; standing.Digest == w.Digest && !standing.AsOf.Before(w.since) {
		state = standing.Verdict.State
	}
	if state == schema.Pending && !s.downSince.IsZero() {
		return j.unreachable(s, &change{timeout: w.Policy.Timeout}).State
	}
	return state
}
