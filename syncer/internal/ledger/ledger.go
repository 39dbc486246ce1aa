// Package ledger keeps, without I/O, what git wants in each target and how each
// commit stands. The syncer feeds it commits and the planner's verdicts.
package ledger

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

// A Ledger is safe for concurrent use.
type Ledger struct {
	mu      sync.Mutex
	sites   map[schema.Target]*site
	commits map[schema.Commit]*commit
	// tip is the commit judged last, at tipJudged.
	tip       schema.Commit
	tipJudged time.Time
	// fleetBroken means that the tip has no say about any app.
	fleetBroken bool
	git         Git
	revision    int
	// repeats are statuses to report that no change brings.
	repeats []Update
}

type site struct {
	gate bool
	// wants is shared with readers, so it is replaced and never edited.
	wants     map[string]*Want
	standings map[string]Standing
	// downSince is zero while the IDC answers.
	downSince time.Time
	downWhy   string
}

// Git is how current the ledger's knowledge of the branch is.
type Git struct {
	// Fetched is when the last successful fetch began.
	Fetched time.Time
	// Down means that the last fetch failed.
	Down bool
}

// A Want is the tip's word on one app in one target. It is replaced whenever a
// commit touches it, so equal pointers mean that there is nothing new to plan.
type Want struct {
	rollout.Wanted
	Bundle []byte
	// Remote, if set, is the policy for a change to remote values alone.
	Remote *schema.Policy
	// since is when the commit that brought this digest was judged.
	since time.Time
	// Held means that the app does not render, and keeps its last release.
	Held bool
}

// Wants is the tip's word on one target.
type Wants struct {
	Apps map[string]*Want
	// Complete means that an app that Apps lacks is not in git.
	Complete bool
	// AsOf goes into the standings that are planned from these wants.
	AsOf time.Time
	Git  Git
	// Revision differs whenever Apps or Complete may.
	Revision int
}

// A Standing is the planner's verdict on one bundle.
type Standing struct {
	Digest  schema.Digest
	Verdict rollout.Verdict
	// A standing planned before a commit was judged says nothing about that
	// commit, even for the same digest: hosts may have left it in between.
	AsOf time.Time
}

// New returns an empty ledger.
func New() *Ledger {
	return &Ledger{sites: map[schema.Target]*site{}, commits: map[schema.Commit]*commit{}}
}

// Wants returns what to plan towards in t.
func (l *Ledger) Wants(t schema.Target) Wants {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := Wants{AsOf: l.tipJudged, Git: l.git, Revision: l.revision}
	if s := l.sites[t]; s != nil {
		w.Apps, w.Complete = s.wants, !l.fleetBroken
	}
	return w
}

// GitDown records a fetch that failed.
func (l *Ledger) GitDown() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.git.Down = true
}

// Observe records standings by app, and that t answers.
func (l *Ledger) Observe(t schema.Target, standings map[string]Standing) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.sites[t]; s != nil {
		maps.Copy(s.standings, standings)
		s.downSince = time.Time{}
		l.touch(t)
	}
}

// Unreachable records that t does not answer. It reports whether that is news.
func (l *Ledger) Unreachable(t schema.Target, why error, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sites[t]
	if s == nil || !s.downSince.IsZero() {
		return false
	}
	s.downSince, s.downWhy = now, why.Error()
	l.touch(t)
	return true
}

func (l *Ledger) touch(t schema.Target) {
	for _, c := range l.commits {
		if p := c.parts[t]; p != nil && p.summary.open {
			p.stale = true
		}
	}
}

// Verdict returns what is known of c.
func (l *Ledger) Verdict(c schema.Commit) (schema.Verdict, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.commits[c]; known != nil {
		return known.verdict, true
	}
	return schema.Verdict{}, false
}

// Newer returns the verdicts of which stored lacks the latest, newest first.
func (l *Ledger) Newer(stored map[schema.Commit]schema.Verdict) []schema.Verdict {
	l.mu.Lock()
	defer l.mu.Unlock()
	var newer []schema.Verdict
	for hash, c := range l.commits {
		if c.verdict.Updated.After(stored[hash].Updated) {
			newer = append(newer, c.verdict)
		}
	}
	slices.SortFunc(newer, func(a, b schema.Verdict) int { return b.Judged.Compare(a.Judged) })
	return newer
}

// setSites keeps what is known of the targets that stay.
func (l *Ledger) setSites(fleet *renderer.Fleet) {
	sites := make(map[schema.Target]*site, len(fleet.Sites))
	for _, fs := range fleet.Sites {
		s := l.sites[fs.Target]
		if s == nil {
			s = &site{standings: map[string]Standing{}}
		}
		s.gate = fs.Gate
		sites[fs.Target] = s
	}
	l.sites = sites
}

// after returns now, or the next instant after last if the clock has gone back.
// It drops the monotonic reading, as these times are compared with stored ones.
func after(last, now time.Time) time.Time {
	if now = now.Round(0).UTC(); now.After(last) {
		return now
	}
	return last.Add(time.Nanosecond)
}
