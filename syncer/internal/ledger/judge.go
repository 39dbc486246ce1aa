package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

// unreachableGrace is how long an IDC may be out of reach before that is an
// error, unless the app's timeout is shorter.
const unreachableGrace = 30 * time.Second

// An Update is one status to report.
type Update struct {
	Commit schema.Commit
	Status schema.Status
}

// Judge brings every verdict up to date. It returns the statuses that changed,
// oldest commit first, and when time alone may change one (zero for never).
func (l *Ledger) Judge(now time.Time) (updates []Update, wake time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	updates, l.repeats = l.repeats, nil
	var open []*commit
	for _, c := range l.commits {
		if !c.verdict.Done && !c.final {
			open = append(open, c)
		}
	}
	slices.SortFunc(open, func(a, b *commit) int { return a.verdict.Judged.Compare(b.verdict.Judged) })

	j := &judge{Ledger: l, now: now}
	for _, c := range open {
		next := j.verdict(c)
		before := c.verdict.Statuses()
		for _, s := range next.Statuses() {
			changed := !slices.Contains(before, s)
			if changed {
				next.Updated = after(c.verdict.Updated, now)
			}
			if changed || !c.announced {
				updates = append(updates, Update{next.Commit, s})
			}
		}
		c.verdict, c.announced = next, true
	}
	return updates, j.wake
}

// Finish marks as done each verdict that nothing can change, once delivered
// says that the forge has it. It returns those commits.
func (l *Ledger) Finish(delivered func(schema.Commit) bool, now time.Time) (done []schema.Commit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for hash, c := range l.commits {
		if c.final && !c.verdict.Done && delivered(hash) {
			c.verdict.Done, c.verdict.Updated = true, after(c.verdict.Updated, now)
			c.parts, c.problems = nil, nil
			done = append(done, hash)
		}
	}
	return done
}

type judge struct {
	*Ledger
	now, wake time.Time
}

func (j *judge) verdict(c *commit) schema.Verdict {
	v := c.verdict
	v.Targets = nil
	whole := summary{problems: c.problems}
	c.final = true
	for _, t := range slices.SortedFunc(maps.Keys(c.parts), schema.Target.Compare) {
		p := c.parts[t]
		// A target that is gone or out of reach changes with nobody to say so.
		if s := j.sites[t]; p.stale || p.summary.open && (s == nil || !s.downSince.IsZero()) {
			p.summary, p.stale = j.part(c, t, p), false
		}
		v.Targets = append(v.Targets, p.summary.status(t.Context()))
		c.final = c.final && !p.summary.open
		if p.gate {
			whole.absorb(t, p.summary)
		}
	}
	for _, s := range c.verdict.Targets {
		if !slices.ContainsFunc(v.Targets, func(n schema.Status) bool { return n.Context == s.Context }) {
			v.Targets = append(v.Targets, j.ended(s))
		}
	}
	switch v.Whole = whole.status(schema.Context); {
	case c.abandoned:
		v.Whole = j.ended(c.verdict.Whole)
	case len(c.parts) > 0 && v.Whole.Description == nothingChanged:
		v.Whole.Description = "only targets with gate = false changed"
	}
	return v
}

// ended closes a status that nothing follows any more.
func (j *judge) ended(s schema.Status) schema.Status {
	if s.State == schema.Pending {
		s.State, s.Description = schema.Error, j.superseded().Detail
	}
	return s
}

func (j *judge) superseded() rollout.Verdict {
	return rollout.Verdict{State: schema.Error, Detail: SupersededBy(j.tip)}
}

func (j *judge) part(c *commit, t schema.Target, p *part) summary {
	sum := summary{problems: p.problems}
	if p.stored.State == schema.Success {
		sum.keep(p, false)
		return sum
	}
	planned := true
	for _, app := range slices.Sorted(maps.Keys(p.changes)) {
		ch := p.changes[app]
		if !ch.final {
			planned = j.change(c, j.sites[t], app, ch) && planned
		}
		sum.add(app, ch.verdict)
		sum.open = sum.open || !ch.final
	}
	// After a restart, an ending stands until there is news: a target that has
	// yet to answer is none, and neither is a newer commit.
	ended := p.stored.State == schema.Failure || p.stored.State == schema.Error
	if ended && (!planned || !sum.open && sum.state() == schema.Error) {
		kept := summary{problems: p.problems}
		kept.keep(p, sum.open)
		return kept
	}
	if p.stored = (schema.Status{}); sum.state() == schema.Success {
		sum.tally = tallyOf(p.changes)
	}
	return sum
}

// change updates ch, and reports whether the planner has had its say.
func (j *judge) change(c *commit, s *site, app string, ch *change) (planned bool) {
	if s == nil {
		ch.end(j.superseded())
		return true
	}
	standing, known := s.standings[app]
	known = known && !standing.AsOf.Before(c.verdict.Judged)
	current := known && standing.Digest == ch.digest
	w := s.wants[app]
	// Where the tip has no say, the head's own rollout goes on.
	silent := j.fleetBroken || w != nil && w.Held
	wanted := silent && (current || !known) || !silent && cmp.Or(w, &Want{}).Digest == ch.digest

	if current {
		ch.verdict = standing.Verdict
	}
	switch {
	case ch.verdict.State == schema.Success:
		ch.final = true
	case !wanted:
		ch.end(j.superseded())
	case !s.downSince.IsZero() && ch.verdict.State != schema.Failure:
		ch.verdict = j.unreachable(s, ch)
		return false
	case !current:
		ch.verdict = rollout.Verdict{State: schema.Pending, Detail: "publishing"}
		return false
	}
	return true
}

// end gives a change its last verdict. A failure keeps its own.
func (ch *change) end(v rollout.Verdict) {
	if ch.verdict.State == schema.Error {
		v.Detail += " (was: " + ch.verdict.Detail + ")"
	}
	if ch.verdict.State != schema.Failure {
		ch.verdict = v
	}
	ch.final = true
}

func (j *judge) unreachable(s *site, ch *change) rollout.Verdict {
	v := rollout.Verdict{State: schema.Error, Detail: "IDC unreachable: " + s.downWhy}
	due := s.downSince.Add(min(unreachableGrace, cmp.Or(ch.timeout, unreachableGrace)))
	if j.now.Before(due) && ch.verdict.State != schema.Error {
		v.State = schema.Pending
		if j.wake.IsZero() || due.Before(j.wake) {
			j.wake = due
		}
	}
	return v
}
