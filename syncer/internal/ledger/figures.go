package ledger

import "github.com/resound/resound/schema"

// Figures are what monitoring is told.
type Figures struct {
	Git     Git
	Targets map[schema.Target]TargetFigures
	// Commits counts those that are not done.
	Commits Counts
}

// TargetFigures are about one target.
type TargetFigures struct {
	Up   bool
	Apps Counts
}

// Counts has every state, so that a series does not vanish at zero.
type Counts map[schema.State]int64

func newCounts() Counts {
	return Counts{schema.Pending: 0, schema.Success: 0, schema.Failure: 0, schema.Error: 0}
}

// Figures counts apps and commits by state.
func (l *Ledger) Figures() Figures {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := Figures{Git: l.git, Targets: map[schema.Target]TargetFigures{}, Commits: newCounts()}
	for t, s := range l.sites {
		apps := newCounts()
		for app, standing := range s.standings {
			if w := s.wants[app]; w != nil && w.Held {
				apps[schema.Failure]++
			} else if standing.Digest != "" {
				apps[standing.Verdict.State]++
			}
		}
		f.Targets[t] = TargetFigures{s.downSince.IsZero(), apps}
	}
	for _, c := range l.commits {
		if !c.verdict.Done && c.verdict.Whole.State != "" {
			f.Commits[c.verdict.Whole.State]++
		}
	}
	return f
}
