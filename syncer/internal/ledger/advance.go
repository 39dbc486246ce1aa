package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

// A Step is one commit, rendered beside the one that it follows.
type Step struct {
	Commit, Base schema.Commit
	// Who and Why are the author and the subject.
	Who, Why string
	// Before is the base, which is empty where there is none, and then the parent
	// if that is another commit. The commit answers for how it differs from either.
	Before []*renderer.Result
	After  *renderer.Result
}

// Start sets the tip that an earlier run had judged, and the last fleet that
// rendered at or before it. Stored verdicts may follow by Remember and Resume.
func (l *Ledger) Start(tip Step, fleet *renderer.Fleet, judged time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fleet != nil {
		l.setSites(fleet)
	}
	l.tip, l.tipJudged = tip.Commit, judged
	l.want(tip)
}

// Advance judges the steps, oldest first, and records the fetch that brought
// them. Readers see only the last step's wants.
func (l *Ledger) Advance(steps []Step, fetched, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, step := range steps {
		l.tip, l.tipJudged = step.Commit, after(l.tipJudged, now)
		l.want(step)
		c := newCommit(step, schema.Verdict{Commit: step.Commit, Base: step.Base, Judged: l.tipJudged})
		if old := l.commits[step.Commit]; old != nil {
			c.rejudge(old)
		}
		l.commits[step.Commit] = c
	}
	if len(steps) > 0 {
		for t := range l.sites {
			l.touch(t)
		}
		l.trim()
	}
	if !fetched.IsZero() {
		l.git = Git{Fetched: fetched}
	}
}

// Remember takes a stored verdict as it is, unless the commit is known.
func (l *Ledger) Remember(v schema.Verdict) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.commits[v.Commit] == nil {
		l.commits[v.Commit] = &commit{verdict: v, abandoned: !v.Done}
		l.trim()
	}
}

// Repeat reports a finished verdict's overall status once more.
func (l *Ledger) Repeat(hash schema.Commit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.commits[hash]; c != nil {
		l.repeats = append(l.repeats, Update{hash, c.verdict.Whole})
	}
}

// Adopt takes over a success that another syncer saw after this one had judged
// the commit, and reports whether that was news. A syncer that was frozen would
// otherwise call the commit superseded.
func (l *Ledger) Adopt(v schema.Verdict) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.commits[v.Commit]
	if c == nil || v.Whole.State != schema.Success || c.verdict.Whole.State == schema.Success || v.Base != c.verdict.Base || !v.Updated.After(c.verdict.Judged) {
		return false
	}
	v.Judged, v.Updated, v.Done = c.verdict.Judged, after(c.verdict.Updated, v.Updated), false
	if c.verdict = v; c.final || c.parts == nil {
		c.final = true
		// It has no parts left to judge, so its statuses go out as they are.
		for _, s := range v.Statuses() {
			l.repeats = append(l.repeats, Update{v.Commit, s})
		}
		return true
	}
	c.announced = false
	c.resume()
	return true
}

// Resume takes up a stored verdict that is not done.
func (l *Ledger) Resume(step Step, v schema.Verdict) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Another syncer's clock may be ahead of every standing planned here.
	if v.Judged.After(l.tipJudged) {
		v.Judged = l.tipJudged
	}
	c := newCommit(step, v)
	c.resume()
	l.commits[v.Commit] = c
	l.trim()
	// Start could only credit the tip with every bundle. New wants also make the
	// sites plan again, which this commit may be waiting for.
	l.revision++
	for t, p := range c.parts {
		s := l.sites[t]
		if s == nil || s.wants == nil {
			continue
		}
		s.wants = maps.Clone(s.wants)
		for app, ch := range p.changes {
			w := *cmp.Or(s.wants[app], &Want{})
			if w.Digest == ch.digest {
				w.Commit, w.Who, w.Why = step.Commit, step.Who, step.Why
			}
			s.wants[app] = &w
		}
	}
}

func (l *Ledger) want(step Step) {
	l.revision++
	l.fleetBroken = step.After.Fleet == nil
	if l.fleetBroken {
		for _, s := range l.sites {
			s.wants = nil
		}
		return
	}
	l.setSites(step.After.Fleet)
	apps := touched(step)
	for t, s := range l.sites {
		wants := make(map[string]*Want, len(s.wants))
		maps.Copy(wants, s.wants)
		for _, name := range apps {
			w := &Want{Wanted: rollout.Wanted{Release: schema.Release{Commit: step.Commit}, Who: step.Who, Why: step.Why}, since: l.tipJudged}
			if app := step.After.Apps[name]; app != nil {
				b := app.Bundles[t]
				w.Digest, w.Version, w.Local, w.Confirm, w.Mirrored = b.Digest, b.Version, b.Local, b.Needs, b.Mirrored
				w.Bundle, w.Policy, w.Remote, w.Held = b.Bytes, app.Policy, app.RemotePolicy, app.Held[t]
			}
			if old := wants[name]; old != nil && !old.Held && old.Digest == w.Digest {
				w.Commit, w.Who, w.Why, w.since = old.Commit, old.Who, old.Why, old.since
			}
			wants[name] = w
		}
		s.wants = wants
	}
}

// touched lists the apps that the step added, removed or rendered again.
func touched(step Step) []string {
	var names []string
	for name, app := range step.After.Apps {
		if slices.ContainsFunc(step.Before, func(before *renderer.Result) bool { return before.Apps[name] != app }) {
			names = append(names, name)
		}
	}
	for _, before := range step.Before {
		for name := range before.Apps {
			if step.After.Apps[name] == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// trim forgets the oldest commits, but none whose status is still pending.
func (l *Ledger) trim() {
	if len(l.commits) <= schema.MaxVerdicts {
		return
	}
	oldest := slices.SortedFunc(maps.Values(l.commits), func(a, b *commit) int { return a.verdict.Judged.Compare(b.verdict.Judged) })
	for _, c := range oldest[:len(oldest)-schema.MaxVerdicts] {
		if c.verdict.Done || !c.verdict.Updated.IsZero() && c.verdict.Whole.State != schema.Pending {
			delete(l.commits, c.verdict.Commit)
		}
	}
}
