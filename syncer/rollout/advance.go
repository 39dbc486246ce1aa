package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/resound/resound/schema"
)

const (
	// hostsGrace is how long a target may lack hosts before that is an error.
	hostsGrace = 30 * time.Second
	// silenceGrace is how long hosts get to answer before tolerate excuses them.
	silenceGrace = 10 * time.Second
)

// advance takes the wanted bundle as far as the echoes allow.
func (p *planner) advance() Verdict {
	h := &p.head
	if r := p.refusal(h.Wanted); r != nil {
		return p.refusedVerdict(r)
	}
	switch {
	case h.Retired:
		return retired
	case h.Rollout == nil:
		return p.settled(p.roster())
	}
	return p.roll()
}

// roll takes every step of the rollout that is due.
func (p *planner) roll() Verdict {
	h, hosts := &p.head, p.roster()
	h.Rollout.Hosts = names(hosts)
	if h.Wave != nil {
		return Verdict{State: schema.Pending, Detail: "moving hosts off a withdrawn release; waiting for " + list(h.Wave.Hosts)}
	}
	for {
		if v, stepped := p.step(hosts); !stepped {
			return v
		}
	}
}

// step widens the cohort within the current step, and reports whether it then
// went on to the next.
func (p *planner) step(hosts []host) (_ Verdict, stepped bool) {
	h, r := &p.head, p.head.Rollout
	top, cutoff, last := h.Top(), schema.AllHosts, true
	if layer := p.topLayer(); layer != nil {
		p.raise(layer, hosts)
		cutoff, last = layer.Cutoff, r.Step >= p.lastStep()
		p.dropCovered()
	}
	size := len(hosts)
	if !last {
		size = max(len(within(hosts, cutoff)), p.stepSize(len(hosts)))
	}
	c := countOf(top, within(hosts, cutoff))
	tolerated := h.Policy.Tolerate.Floor(size)
	tally := c.tally(hosts)

	switch {
	case len(c.failed) > tolerated:
		// Only the stable release gets here. With nothing beneath it to go back to,
		// it stays, and succeeds if its hosts are mended.
		p.record(top.Digest, schema.Refused)
		return Verdict{State: schema.Failure, Detail: describeFailure(c.failed)}, false
	case len(hosts) < max(1, h.Policy.MinHosts):
		return p.tooFewHosts(len(hosts)), false
	case !p.enough(c, size, tolerated):
		r.Baking = time.Time{}
		return p.waiting(c, tally), false
	case top.Mirrored && p.awaitsMirror(hosts):
		return Verdict{State: schema.Pending, Detail: fmt.Sprintf("%s%s; waiting for resound-kube to join", p.stepLabel(), tally)}, false
	case last:
		h.Stable, h.Layers, h.Rollout = top, nil, nil
		p.record(top.Digest, schema.Confirmed)
		return success(c, hosts), false
	}

	if r.Baking.IsZero() {
		r.Baking = p.Now
	}
	if !p.reached(r.Baking.Add(h.Policy.Bake)) {
		return Verdict{State: schema.Pending, Detail: fmt.Sprintf("%s%s; baking for %s", p.stepLabel(), tally, h.Policy.Bake)}, false
	}
	// Steps that would add no host have nothing to prove.
	for r.Step++; r.Step < p.lastStep() && p.stepSize(len(hosts)) <= size; {
		r.Step++
	}
	r.Moved, r.Baking = p.Now, time.Time{}
	return Verdict{}, true
}

// awaitsMirror keeps quick hosts from confirming a release alone. Unlike them,
// resound-kube learns of an app only from the release itself.
func (p *planner) awaitsMirror(hosts []host) bool {
	return !slices.ContainsFunc(hosts, func(h host) bool { return h.echo.Mirror }) && !p.reached(p.head.Rollout.Started.Add(silenceGrace))
}

// enough reports whether a step of size hosts has been confirmed.
func (p *planner) enough(c count, size, tolerated int) bool {
	if len(c.confirmed) == 0 || len(c.confirmed)+len(c.failed)+len(c.silent) < size || size-len(c.confirmed) > tolerated {
		return false
	}
	return len(c.silent) == 0 || p.reached(p.head.Rollout.Moved.Add(min(silenceGrace, p.head.Policy.Timeout)))
}

// raise lifts the cut-off towards the current step, as far as batch allows.
func (p *planner) raise(layer *schema.Layer, hosts []host) {
	h := &p.head
	cohort := within(hosts, layer.Cutoff)
	size := p.stepSize(len(hosts))
	if h.Policy.Batch > 0 {
		n := len(cohort)
		for room := h.Policy.Batch - changing(countOf(layer.Release, cohort).silent); room > 0 && n < size; n++ {
			room -= changing(hosts[n : n+1])
		}
		size = min(size, n)
	}
	cutoff := layer.Cutoff
	switch {
	case size == len(hosts) && h.Rollout.Step >= p.lastStep():
		cutoff = schema.AllHosts
	case size > len(cohort):
		cutoff = hosts[size-1].rank
	}
	if cutoff > layer.Cutoff {
		layer.Cutoff, h.Rollout.Moved = cutoff, p.Now
	}
}

// dropCovered removes the layers that hold no host any more.
func (p *planner) dropCovered() {
	top := *p.topLayer()
	p.head.Layers = slices.DeleteFunc(p.head.Layers, func(l schema.Layer) bool { return l != top && l.Cutoff <= top.Cutoff })
}

// topLayer is nil when the stable release is the wanted one.
func (p *planner) topLayer() *schema.Layer {
	for i, l := range slices.Backward(p.head.Layers) {
		if !l.Closed {
			return &p.head.Layers[i]
		}
	}
	return nil
}

// lastStep is the index of the step that covers all hosts, written or not.
func (p *planner) lastStep() int {
	steps := p.head.Policy.Steps
	if i := slices.IndexFunc(steps, schema.Amount.All); i >= 0 {
		return i
	}
	return len(steps)
}

// stepSize is how many of n hosts the current step covers.
func (p *planner) stepSize(n int) int {
	if step := p.head.Rollout.Step; step < p.lastStep() {
		return p.head.Policy.Steps[step].Ceil(n)
	}
	return n
}

// stepHosts is the number of hosts against which a layer's failures are weighed.
func (p *planner) stepHosts(l schema.Layer, hosts []host) int {
	n := len(within(hosts, l.Cutoff))
	if p.head.Rollout != nil && l.Digest == p.head.Wanted {
		return max(n, p.stepSize(len(hosts)))
	}
	return n
}

func (p *planner) stepLabel() string {
	if p.lastStep() == 0 || p.topLayer() == nil {
		return ""
	}
	return fmt.Sprintf("step %d/%d, ", min(p.head.Rollout.Step, p.lastStep())+1, p.lastStep()+1)
}

// waiting is pending until the rollout has gone a timeout without progress.
func (p *planner) waiting(c count, tally Tally) Verdict {
	r, timeout := p.head.Rollout, p.head.Policy.Timeout
	// Progress goes on record only when it matters, since every new head wakes
	// every agent. The count keeps a repeated echo from passing as progress.
	if !p.Now.Before(r.Moved.Add(timeout)) && len(c.confirmed) > r.Confirmed {
		r.Confirmed = len(c.confirmed)
		r.Moved = r.Moved.Add(max(0, min(c.last.Sub(r.Moved), p.Now.Sub(r.Moved))))
	}
	switch {
	case len(c.silent) == 0:
		return Verdict{State: schema.Failure, Detail: describeFailure(c.failed)}
	case p.reached(r.Moved.Add(timeout)):
		return Verdict{State: schema.Error, Detail: describeSilence(c.silent, p.head.Top())}
	}
	return Verdict{State: schema.Pending, Detail: fmt.Sprintf("%s%s; waiting for %s", p.stepLabel(), tally, list(names(c.silent)))}
}

func (p *planner) tooFewHosts(n int) Verdict {
	v := Verdict{State: schema.Pending, Detail: describeShortage(n, p.head.Policy.MinHosts)}
	if r := p.head.Rollout; r == nil || p.reached(r.Moved.Add(min(hostsGrace, p.head.Policy.Timeout))) {
		v.State = schema.Error
	}
	return v
}

// Settled says how the hosts stand with the top release, be it pinned or not.
func Settled(in Input) Verdict {
	p := newPlanner(in)
	return p.settled(p.roster())
}

// settled judges a release that was confirmed before, for a commit that comes
// back to it without moving any host.
func (p *planner) settled(hosts []host) Verdict {
	c := countOf(p.head.Top(), hosts)
	tolerated := p.head.Policy.Tolerate.Floor(len(hosts))
	switch {
	case len(hosts) < max(1, p.head.Policy.MinHosts):
		return p.tooFewHosts(len(hosts))
	case len(c.confirmed) > 0 && len(hosts)-len(c.confirmed) <= tolerated:
		return success(c, hosts)
	case len(c.failed) > tolerated || len(c.silent) == 0:
		return Verdict{State: schema.Failure, Detail: describeFailure(c.failed)}
	}
	return Verdict{State: schema.Error, Detail: describeSilence(c.silent, p.head.Top())}
}
