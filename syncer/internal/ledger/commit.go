package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

type commit struct {
	// verdict is as last reported.
	verdict schema.Verdict
	// parts are the targets that the commit changes.
	parts map[schema.Target]*part
	// problems are the errors that fail the whole.
	problems renderer.Diagnostics
	// abandoned marks an unfinished verdict of a commit that git no longer has.
	abandoned bool
	// announced means that this process has reported the verdict, and final that
	// nothing can change it.
	announced, final bool
}

// A part is one commit in one target.
type part struct {
	gate     bool
	changes  map[string]*change
	problems renderer.Diagnostics
	// stored is the status from an earlier run, if any.
	stored schema.Status
	// stale means that summary must be worked out again.
	stale   bool
	summary summary
}

// A change is one bundle that a commit brought; an empty digest retires the app.
type change struct {
	digest  schema.Digest
	timeout time.Duration
	verdict rollout.Verdict
	final   bool
}

func newCommit(step Step, v schema.Verdict) *commit {
	c := &commit{verdict: v, parts: map[schema.Target]*part{}}
	for _, d := range step.After.Diagnostics.Errors() {
		news := slices.ContainsFunc(step.Before, func(before *renderer.Result) bool { return !contains(before.Diagnostics, d) })
		if step.After.Fleet == nil || news {
			c.problems = append(c.problems, d)
		}
	}
	if step.After.Fleet == nil {
		return c
	}
	apps := touched(step)
	c.verdict.Changed = map[schema.Target][]string{}
	for _, s := range step.After.Fleet.Sites {
		p := &part{gate: s.Gate, changes: map[string]*change{}, stale: true}
		for _, name := range apps {
			for _, before := range step.Before {
				c.compare(p, s.Target, name, orEmpty(before.Apps[name]), orEmpty(step.After.Apps[name]))
			}
		}
		if len(p.changes) > 0 || len(p.problems) > 0 {
			c.parts[s.Target] = p
		}
		if len(p.changes) > 0 {
			c.verdict.Changed[s.Target] = slices.Sorted(maps.Keys(p.changes))
		}
	}
	return c
}

func (c *commit) compare(p *part, t schema.Target, name string, before, after *renderer.App) {
	was, is := before.Bundles[t].Digest, after.Bundles[t].Digest
	switch {
	case after.Held[t]:
		errs := after.Diagnostics.Errors()
		if p.gate {
			c.problems = merge(c.problems, errs)
		}
		// An error holds an app in every target, also those that it never ran in.
		named := slices.ContainsFunc(errs, func(d renderer.Diagnostic) bool { return slices.Contains(d.Targets, t) })
		if was != "" || before.Held[t] || before.Name == "" || named {
			p.problems = merge(p.problems, errs)
		}
	case was != is || before.Held[t] && after.Name == "":
		p.changes[name] = &change{digest: is, timeout: after.Policy.Timeout}
	}
}

// resume keeps what an earlier run had confirmed.
func (c *commit) resume() {
	for t, p := range c.parts {
		if i := slices.IndexFunc(c.verdict.Targets, func(s schema.Status) bool { return s.Context == t.Context() }); i >= 0 {
			p.stored, p.stale = c.verdict.Targets[i], true
		}
	}
}

// rejudge takes over from the verdict of a commit that a force-push made the
// tip again. A status cannot be deleted, so each old one gets a new ending.
func (c *commit) rejudge(old *commit) {
	c.verdict.Updated = old.verdict.Updated
	c.verdict.Whole = schema.Status{Context: schema.Context, State: schema.Pending}
	for _, s := range old.verdict.Targets {
		if s.State == schema.Pending {
			c.verdict.Targets = append(c.verdict.Targets, s)
		}
	}
}

func orEmpty(app *renderer.App) *renderer.App {
	if app == nil {
		return &renderer.App{}
	}
	return app
}

func contains(list renderer.Diagnostics, d renderer.Diagnostic) bool {
	return slices.ContainsFunc(list, func(e renderer.Diagnostic) bool {
		return e.File == d.File && e.Line == d.Line && e.String() == d.String()
	})
}

func merge(list, more renderer.Diagnostics) renderer.Diagnostics {
	for _, d := range more {
		if !contains(list, d) {
			list = append(list, d)
		}
	}
	return list
}
