package rollout

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/resound/resound/schema"
)

// A host has an empty echo if its echo was lost.
type host struct {
	name string
	rank schema.Rank
	echo schema.Echo
	// vanished means that it went away mid-rollout, and absent that it did so
	// before. The release may be what took the first down.
	vanished, absent bool
}

// roster returns the hosts that a release must reach, by rank.
func (p *planner) roster() []host {
	all := slices.Collect(maps.Keys(p.Echoes))
	if r := p.head.Rollout; r != nil {
		for _, name := range r.Hosts {
			if _, ok := p.Echoes[name]; !ok {
				all = append(all, name)
			}
		}
	}
	hosts := make([]host, 0, len(all))
	for _, name := range all {
		h := host{name: name, rank: schema.RankOf(p.App, name), echo: p.Echoes[name]}
		if gone := h.echo.Gone; !gone.IsZero() {
			h.vanished = p.head.Rollout != nil && !gone.Before(p.head.Rollout.Started)
			h.absent = !h.vanished
		}
		if !p.forgotten(h) {
			hosts = append(hosts, h)
		}
	}
	slices.SortFunc(hosts, func(a, b host) int { return cmp.Compare(a.rank, b.rank) })
	return hosts
}

// Roster returns the sorted names of the hosts that a release must reach.
func Roster(head schema.Head, echoes map[string]schema.Echo, now time.Time) []string {
	return names(newPlanner(Input{App: head.App, Head: head, Echoes: echoes, Now: now}).roster())
}

func (p *planner) forgotten(h host) bool {
	after := p.head.Policy.ForgetAfter
	return h.echo.Level == schema.Left || h.absent && after > 0 && p.reached(h.echo.Gone.Add(after))
}

// changing counts the hosts that may be at work on a release, or felled by it.
func changing(silent []host) (n int) {
	for _, h := range silent {
		if !h.absent {
			n++
		}
	}
	return n
}

// within returns the hosts that a cut-off covers.
func within(hosts []host, cutoff schema.Rank) []host {
	return hosts[:sort.Search(len(hosts), func(i int) bool { return hosts[i].rank > cutoff })]
}

func names(hosts []host) []string {
	out := make([]string, len(hosts))
	for i, h := range hosts {
		out[i] = h.name
	}
	slices.Sort(out)
	return out
}

// A count sorts hosts by what they said of one release.
type count struct {
	confirmed, failed, silent []host
	// level is the lowest among the confirmed, and last the newest of their echoes.
	level schema.Level
	last  time.Time
}

func countOf(r schema.Release, hosts []host) count {
	c := count{level: r.Confirm}
	for _, h := range hosts {
		switch {
		case h.echo.Answers(r) && h.echo.Level == schema.Failed:
			c.failed = append(c.failed, h)
		case h.echo.Confirms(r) && !h.vanished:
			if len(c.confirmed) == 0 || c.level.Reaches(h.echo.Level) {
				c.level = h.echo.Level
			}
			if h.echo.At.After(c.last) {
				c.last = h.echo.At
			}
			c.confirmed = append(c.confirmed, h)
		default:
			c.silent = append(c.silent, h)
		}
	}
	return c
}
