package rollout

import (
	"fmt"
	"maps"
	"slices"

	"github.com/resound/resound/schema"
)

// maxRefusals keeps a head small. A digest that drops off the list is one that
// git has not asked for in this many failed releases.
const maxRefusals = 100

// guard closes the layers that hosts refuse, and moves hosts off draining ones.
// It runs even while a rollout is held.
func (p *planner) guard() {
	h := &p.head
	if h.Retired {
		return
	}
	hosts := p.roster()
	for i, l := range h.Layers {
		c := countOf(l.Release, within(hosts, l.Cutoff))
		if l.Closed || len(c.failed) <= h.Policy.Tolerate.Floor(p.stepHosts(l, hosts)) {
			continue
		}
		if p.isRestart(l) {
			// The bundle is not at fault, and there is nothing to go back to.
			p.record(l.Digest, schema.Refused)
			h.Layers, h.Rollout = nil, nil
			break
		}
		h.Refusals = slices.Insert(h.Refusals, 0, schema.Refusal{Digest: l.Digest, Detail: describeFailure(c.failed)})
		h.Refusals = h.Refusals[:min(len(h.Refusals), maxRefusals)]
		p.record(l.Digest, schema.Refused)
		h.Layers[i].Closed = true
		if l.Digest == h.Wanted {
			h.Rollout = nil
		}
		if !h.Policy.Halt || l.Digest != h.Wanted {
			p.withdraw(i)
		}
	}
	p.keepReasons(hosts)
	p.drain(hosts)
}

// maxReasons keeps a head small when a whole fleet fails alike.
const maxReasons = 100

func (p *planner) keepReasons(hosts []host) {
	refusals := p.head.Refusals
	if len(refusals) == 0 {
		return
	}
	reasons := map[string]string{}
	maps.Copy(reasons, refusals[0].Hosts)
	for _, h := range hosts {
		if e := h.echo; e.Digest == refusals[0].Digest && e.Level == schema.Failed && reasons[h.name] == "" && len(reasons) < maxReasons {
			reasons[h.name] = fmt.Sprintf("%s failed: %s", e.Stage, e.Reason)
		}
	}
	for i := range refusals {
		refusals[i].Hosts = nil
	}
	refusals[0].Hosts = reasons
}

func (p *planner) refusal(d schema.Digest) *schema.Refusal {
	if i := slices.IndexFunc(p.head.Refusals, func(r schema.Refusal) bool { return r.Digest == d }); i >= 0 {
		return &p.head.Refusals[i]
	}
	return nil
}

// withdraw starts to drain layer i. Its hosts must confirm anew what they go
// back to: an echo from before they left it proves nothing.
func (p *planner) withdraw(i int) {
	h := &p.head
	if h.Layers[i].Draining {
		return
	}
	h.Layers[i].Closed, h.Layers[i].Draining = true, true
	h.Stable.Assigned = p.serial
	for below := range i {
		h.Layers[below].Assigned = p.serial
	}
}

// drain sends back the next wave of hosts once the last has answered, and
// drops a layer when it holds no more.
func (p *planner) drain(hosts []host) {
	h := &p.head
	// A host that stays silent must not keep the others on a bad bundle.
	if h.Wave != nil && !p.answered(h.Wave) && !p.reached(h.Wave.Since.Add(h.Policy.Timeout)) {
		return
	}
	h.Wave = nil
	for i, l := range slices.Backward(h.Layers) {
		if !l.Draining {
			continue
		}
		held := slices.DeleteFunc(slices.Clone(hosts), func(x host) bool { return h.For(x.name, x.echo.Running).Digest != l.Digest })
		if h.Policy.Batch == 0 || len(held) == 0 {
			h.Layers = slices.Delete(h.Layers, i, i+1)
			continue
		}
		wave := held[max(0, len(held)-h.Policy.Batch):]
		h.Layers[i].Cutoff = wave[0].rank - 1
		h.Wave = &schema.Wave{Hosts: names(wave), Since: p.Now}
		p.drain(hosts) // a wave of hosts that are gone is over at once
		return
	}
}

func (p *planner) answered(w *schema.Wave) bool {
	for _, name := range w.Hosts {
		e := p.Echoes[name]
		c := countOf(p.head.For(name, e.Running), []host{{name: name, echo: &e}})
		if e.Level != schema.Left && e.Gone.IsZero() && len(c.silent) > 0 {
			return false
		}
	}
	return true
}

// refusedVerdict says what became of the hosts that had taken a refused bundle.
func (p *planner) refusedVerdict(r *schema.Refusal) Verdict {
	outcome := "rolled back"
	for _, e := range p.Echoes {
		if e.Running == r.Digest && e.Level != schema.Left {
			outcome = "rolling back"
		}
	}
	if slices.ContainsFunc(p.head.Layers, func(l schema.Layer) bool { return l.Digest == r.Digest && !l.Draining }) {
		outcome = "halted"
	}
	return Verdict{State: schema.Failure, Detail: withOutcome(r.Detail, outcome)}
}
