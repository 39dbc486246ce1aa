package rollout

import (
	"slices"
	"time"

	"github.com/resound/resound/schema"
)

var lostOrderVerdict = Verdict{
	State:  schema.Error,
	Detail: "etcd has lost a rollback or an unpin; hosts keep their files; start every proxy, or run 'resound unpin'",
}

// hear notes how far a host has got. Of two echoes of one pin serial, the one
// that knows it to be cleared is the later.
func (p *planner) hear(e schema.Echo) {
	p.echoed, p.seen.Base = max(p.echoed, e.Serial), max(p.seen.Base, e.Base)
	if e.PinSerial > p.seen.PinSerial || e.PinSerial == p.seen.PinSerial && !e.Pinned {
		p.seen.PinSerial, p.seen.Pinned = e.PinSerial, e.Pinned
	}
}

// lostOrder reports whether hosts know of a pin, or of the end of one, that the
// head has missed and git does not settle. A host's word must not move other
// hosts, so it only holds things as they are.
func (p *planner) lostOrder() bool {
	h, w := &p.head, p.Wanted
	switch {
	case p.seen.PinSerial <= h.PinSerial, h.Pin == nil && !p.seen.Pinned:
		return false
	case w == nil || w.Stale:
		return true
	case h.Pin != nil:
		return p.seen.Pinned || w.Version != h.Stable.Version
	}
	for _, e := range p.Echoes {
		if e.PinSerial == p.seen.PinSerial && e.Digest != w.Digest {
			return true
		}
	}
	return false
}

// hearOut is how long hosts get to say what they run after etcd was restored, and
// hearAll how long while the echoes of some are known to be outdated.
const hearOut, hearAll = 3 * time.Second, 30 * time.Second

// passed reports whether e shows that its host has seen more than the head.
func (p *planner) passed(e schema.Echo) bool {
	return e.Serial > p.Head.Serial || p.Head.Behind(e.Lineage)
}

// outdated reports whether e may be as old as the head, whose stable release has
// since been replaced. Its host has then very likely moved on.
func (p *planner) outdated(e schema.Echo) bool { return p.seen.Base > p.Head.Base && !p.passed(e) }

// heardOut reports whether the echoes are newer than the restored head.
func (p *planner) heardOut() bool {
	first, wait := p.Now, hearOut
	for _, e := range p.Echoes {
		if p.passed(e) && e.At.Before(first) {
			first = e.At
		}
		if p.outdated(e) && e.Running != "" && e.Gone.IsZero() {
			wait = hearAll
		}
	}
	return p.Head.Serial == 0 || p.reached(first.Add(wait))
}

// restartFrom rebuilds a lost head from what hosts run. If those that lack the
// wanted bundle all run one that etcd still has, the rollout goes on from it by
// steps. Otherwise there is only the wanted bundle to give, to all at once.
func (p *planner) restartFrom(w *Wanted) {
	h := &p.head
	layer, others := schema.Layer{Release: p.release(w)}, map[schema.Digest]bool{}
	for _, x := range p.roster() {
		if x.echo.Running == w.Digest {
			layer.Cutoff = x.rank
		} else if x.echo.Running != "" && x.echo.Gone.IsZero() && !p.outdated(*x.echo) {
			others[x.echo.Running] = true
		}
	}
	known := slices.IndexFunc(h.History, func(e schema.Entry) bool { return others[e.Digest] })
	if !p.lostOrder() {
		h.PinSerial = max(h.PinSerial, p.seen.PinSerial)
	}
	h.Stack, h.Wave, p.rebase = schema.Stack{App: p.App, Lineage: h.Lineage, Stable: layer.Release}, nil, true
	if len(others) == 1 && known >= 0 && p.refusal(h.History[known].Digest) == nil {
		h.Stable, h.Layers = h.History[known].Release, []schema.Layer{layer}
		h.Stable.Assigned, h.Stable.Restart = p.serial, 0
	}
	p.begin(w)
}
