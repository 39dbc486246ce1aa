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
}

// roster returns the hosts that a release must reach, by rank.
func (p *planner) roster() []host {
	all := slices.Collect(maps.Keys(p.Echoes))
	if p.head.Rollout != nil {
		for _, name := range p.head.Rollout.Hosts {
			if _, ok := p.Echoes[name]; !ok {
				all = append(all, name)
			}
		}
	}
	hosts := make([]host, len(all))
	for i, name := range all {
		hosts[i] = host{name, schema.RankOf(p.App, name), p.Echoes[name]}
	}
	slices.SortFunc(hosts, func(a, b host) int { return cmp.Compare(a.rank, b.rank) })
	return hosts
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
		case h.echo.Confirms(r):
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
