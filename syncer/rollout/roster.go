package rollout

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/resound/resound/schema"
)

// A host has an empty echo if its echo was lost.
type host struct {
	name string
	rank schema.Rank
	echo *schema.Echo
	// vanished means that it went away mid-rollout, and absent that it did so
	// before. The release may be what took the first down.
	vanished, absent bool
}

// roster returns the hosts that a release must reach, by rank.
func (p *planner) roster() []host {
	if p.echoers == nil {
		p.echoers = rank(p.App, p.Echoes)
	}
	all, r := p.echoers, p.head.Rollout
	if r != nil {
		lost := map[string]schema.Echo{}
		for _, name := range r.Hosts {
			if _, ok := p.Echoes[name]; !ok {
				lost[name] = schema.Echo{}
			}
		}
		if len(lost) > 0 {
			all = append(rank(p.App, lost), all...)
			slices.SortFunc(all, byRank)
		}
	}
	hosts := make([]host, 0, len(all))
	for _, h := range all {
		if gone := h.echo.Gone; !gone.IsZero() {
			h.vanished = r != nil && !gone.Before(r.Started)
			h.absent = !h.vanished
		}
		if !p.forgotten(h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func rank(app string, echoes map[string]schema.Echo) []host {
	hosts, said := make([]host, 0, len(echoes)), make([]schema.Echo, 0, len(echoes))
	for name, e := range echoes {
		said = append(said, e)
		hosts = append(hosts, host{name: name, rank: schema.RankOf(app, name), echo: &said[len(said)-1]})
	}
	slices.SortFunc(hosts, byRank)
	return hosts
}

func byRank(a, b host) int { return cmp.Compare(a.rank, b.rank) }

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
