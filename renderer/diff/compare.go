package diff

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
)

// A Side is a tree, and what it renders to.
type Side struct {
	Revision
	FS     fs.FS
	Result *renderer.Result
}

func (s Side) app(name string) *renderer.App { return cmp.Or(s.Result.Apps[name], &renderer.App{}) }

func (s Side) sites() map[schema.Target]renderer.Site {
	sites := map[schema.Target]renderer.Site{}
	if s.Result.Fleet != nil {
		for _, site := range s.Result.Fleet.Sites {
			sites[site.Target] = site
		}
	}
	return sites
}

type comparison struct {
	*Report
	before, after Side
	notices       board
	changes       folds
}

// Compare reports on the places that only accepts, or on all if it is nil. If
// after came from before by Update, the errors of the apps that it left alone
// do not count.
func Compare(ctx context.Context, before, after Side, only func(Place) bool) (*Report, error) {
	c := &comparison{before: before, after: after, Report: &Report{
		Base: before.Revision, Head: after.Revision, Releases: []Release{}, Changes: []Change{},
		targets: union(before.sites(), after.sites(), schema.Target.Compare), rollouts: map[string]Phrase{}, partial: only != nil,
	}}
	if c.judge(); after.Result.Fleet == nil {
		c.Notices = []Notice{}
		return c.Report, nil
	}
	c.compareSites()
	if err := c.compareSecretFiles(ctx); err != nil {
		return nil, err
	}
	for _, app := range union(before.Result.Apps, after.Result.Apps, cmp.Compare) {
		for _, t := range c.targets {
			if p := (Place{app, t}); only == nil || only(p) {
				if err := cmp.Or(ctx.Err(), c.comparePlace(p)); err != nil {
					return nil, err
				}
			}
		}
	}
	c.Notices, c.Changes = c.notices.sorted(), c.changes.result()
	return c.Report, c.explain(ctx)
}

func union[K comparable, V any](a, b map[K]V, compare func(K, K) int) []K {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(keys, compare)
	return slices.Compact(keys)
}

// judge sorts the diagnostics into those that fail the change and those that do not.
func (c *comparison) judge() {
	// Without the line, which any edit above it moves.
	type mistake struct{ file, message string }
	known := map[mistake]bool{}
	for _, d := range c.before.Result.AllDiagnostics() {
		known[mistake{d.File, d.Message}] = true
	}
	touched := &renderer.Result{Apps: map[string]*renderer.App{}}
	for name, app := range c.after.Result.Apps {
		if app != c.before.Result.Apps[name] {
			touched.Apps[name] = app
		}
	}
	for _, d := range c.after.Result.Diagnostics {
		if !known[mistake{d.File, d.Message}] || c.after.Result.Fleet == nil {
			touched.Diagnostics = append(touched.Diagnostics, d)
		}
	}
	sites := c.after.sites()
	c.Errors, c.Warnings = renderer.Diagnostics{}, renderer.Diagnostics{}
	for _, d := range touched.AllDiagnostics() {
		gated := d.Targets == nil || slices.ContainsFunc(d.Targets, func(t schema.Target) bool { return sites[t].Gate })
		if d.Severity == renderer.Error && gated {
			c.Errors = append(c.Errors, d)
		} else if !known[mistake{d.File, d.Message}] {
			c.Warnings = append(c.Warnings, d)
		}
	}
	c.OK = len(c.Errors) == 0
}

func (c *comparison) comparePlace(p Place) error {
	was, now := c.before.app(p.App), c.after.app(p.App)
	from, to := was.Bundles[p.Target], now.Bundles[p.Target]
	switch {
	case was == now:
		return nil
	case now.Held[p.Target]:
		c.notices.add(topicHeld, "Does not render, so it keeps its last release", p)
		return nil
	case to.Digest == "":
		if from.Digest != "" || was.Held[p.Target] && now.Name == "" {
			c.notices.add(topicRemovals, "Retired, so hosts keep their last files and get no more releases", p)
			c.Releases = append(c.Releases, Release{Place: p, Effect: effectRetire})
		}
		return nil
	case was.Held[p.Target]:
		c.notices.add(topicHeld, "Did not render before, so this ships all that was merged since its last release; its files are shown whole", p)
	case from.Digest != "":
		c.compareRollouts(p, was, now)
	}
	if from.Digest == to.Digest && was.LDFlags[p.Target] == now.LDFlags[p.Target] {
		return nil
	}
	old, err := open(was, p.Target)
	if err != nil {
		return err
	}
	next, err := open(now, p.Target)
	if err != nil {
		return err
	}
	c.compareBundles(p, old.Bundle, next.Bundle)
	for _, id := range union(old.parts, next.parts, partID.compare) {
		c.changes.add(p, id, old.parts[id], next.parts[id])
	}
	c.release(Release{Place: p, Effect: effect(old, next), from: from.Digest, to: to.Digest, version: to.Version}, now)
	return nil
}

func (c *comparison) release(r Release, app *renderer.App) {
	policy := app.Policy
	switch r.Rollout = app.Rollout; {
	case r.from == r.to:
		r.Effect, r.Rollout = effectBuild, ""
	case r.from == "" && !c.before.app(r.App).Held[r.Target]:
		r.Rollout = "" // a first release goes to all hosts at once
	case r.Effect == effectLive && app.RemotePolicy != nil:
		r.Rollout, policy = app.RemoteRollout, *app.RemotePolicy
	}
	if r.Rollout != "" {
		c.rollouts[r.Rollout] = describePolicy(policy)
	}
	c.Releases = append(c.Releases, r)
}

// explain finds the causes of each change, from one target of each of its apps.
func (c *comparison) explain(ctx context.Context) error {
	// Each explanation is two more renders.
	const maxExplained = 1000
	explained := 0
	for i := range c.Changes {
		change := &c.Changes[i]
		for j, p := range change.Places {
			if j > 0 && change.Places[j-1].App == p.App || c.before.app(p.App).Bundles[p.Target].Digest == "" {
				continue
			}
			if explained++; explained > maxExplained {
				return nil
			}
			if err := c.addCauses(ctx, change, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *comparison) addCauses(ctx context.Context, change *Change, p Place) error {
	var settings [2][]renderer.Setting
	for i, side := range [2]Side{c.before, c.after} {
		all, _, err := side.Result.Explain(ctx, side.FS, p.App, p.Target)
		if err != nil {
			return err
		}
		settings[i] = slices.DeleteFunc(all, func(s renderer.Setting) bool {
			if _, own := blockOrder[s.Block]; !own {
				s.Block = hooksBlock
			}
			return s.Block != change.Block || s.File != change.File
		})
	}
	for _, cause := range renderer.Causes(settings[0], settings[1]) {
		if cause.Kind == renderer.FromApp {
			cause.Name = ""
		}
		if !slices.Contains(change.Causes, cause) {
			change.Causes = append(change.Causes, cause)
		}
	}
	return nil
}
