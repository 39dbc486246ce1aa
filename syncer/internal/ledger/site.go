package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/schema"
)

// A Site is a copy of what is known of one target.
type Site struct {
	Target schema.Target
	Gate   bool
	// DownSince is zero while the IDC answers.
	DownSince time.Time
	DownWhy   string
	// Wants and Standings are by app.
	Wants     map[string]*Want
	Standings map[string]Standing
}

// Sites are sorted by target. They outlast a broken resound.hcl.
func (l *Ledger) Sites() []Site {
	l.mu.Lock()
	defer l.mu.Unlock()
	sites := make([]Site, 0, len(l.sites))
	for t, s := range l.sites {
		sites = append(sites, Site{t, s.gate, s.downSince, s.downWhy, s.wants, maps.Clone(s.standings)})
	}
	slices.SortFunc(sites, func(a, b Site) int { return a.Target.Compare(b.Target) })
	return sites
}
