package rollout

import (
	"slices"

	"github.com/resound/resound/schema"
)

// want turns the head to git's bundle.
func (p *planner) want(w *Wanted) {
	h := &p.head
	refused := p.refusal(w.Digest) != nil
	// Only an edit by hand leaves another bundle on top.
	if w.Digest == h.Wanted && (refused || h.Top().Digest == w.Digest) {
		h.Policy = w.Policy
		return
	}
	h.Retired = false
	if p.restarting() {
		h.Layers = nil
	}
	if refused {
		p.supersede()
		h.Wanted, h.Rollout = w.Digest, nil
		return
	}

	at := slices.IndexFunc(h.Releases(), func(r schema.Release) bool { return r.Digest == w.Digest })
	switch {
	case at < 0:
		p.promoteProven()
		h.Layers = append(h.Layers, schema.Layer{Release: p.release(w)})
		at = len(h.Layers)
	case at == 0:
		h.Stable = p.release(w)
	default:
		h.Layers[at-1] = schema.Layer{Release: p.release(w), Cutoff: h.Layers[at-1].Cutoff}
	}
	// Layers above the wanted one go, and so do those that a failure halted.
	for i, l := range h.Layers {
		if i >= at || l.Closed {
			p.withdraw(i)
		}
	}
	p.begin(w)
}

// promoteProven makes the top layer stable if it reached every host and lacks
// only some echoes. One dead host must not turn a later rollback into a jump
// over all the releases since it died.
func (p *planner) promoteProven() {
	h := &p.head
	if len(h.Layers) == 0 {
		return
	}
	top := h.Layers[len(h.Layers)-1]
	c := countOf(top.Release, p.roster())
	if !top.Closed && top.Cutoff == schema.AllHosts && len(c.confirmed) > changing(c.silent) && len(c.failed) == 0 {
		p.record(top.Digest, schema.Proven)
		h.Stable, h.Layers = top.Release, nil
	}
}

func (p *planner) release(w *Wanted) schema.Release {
	r := w.Release
	r.Assigned = p.serial
	return r
}

func (p *planner) begin(w *Wanted) {
	h := &p.head
	p.supersede()
	p.upload = true
	h.Wanted, h.Policy = w.Digest, w.Policy
	p.startRollout()
	p.log(schema.Shipped, h.Top(), schema.Note{Who: w.Who, Why: w.Why, When: p.Now}, schema.Rolling)
}

func (p *planner) startRollout() {
	r := &schema.Rollout{Started: p.Now, Hosts: names(p.roster()), Moved: p.Now}
	if old := p.head.Rollout; old != nil {
		r.Started = old.Started
	}
	p.head.Rollout = r
}

func (p *planner) log(action schema.Action, r schema.Release, note schema.Note, outcome schema.Outcome) {
	h := &p.head
	h.History = slices.Insert(h.History, 0, schema.Entry{Action: action, Release: r, Note: note, Outcome: outcome})
	h.History = h.History[:min(len(h.History), schema.MaxHistory)]
}

func (p *planner) retire() Verdict {
	if h := &p.head; h.Serial != 0 {
		p.supersede()
		if p.restarting() {
			h.Layers = nil
		}
		h.Retired, h.Wanted, h.Rollout, h.Wave = true, "", nil, nil
	}
	return retired
}

var retired = Verdict{State: schema.Success, Detail: "retired; hosts keep its files"}

func (p *planner) supersede() {
	for i, e := range p.head.History {
		if e.Outcome == schema.Rolling {
			p.head.History[i].Outcome = schema.Superseded
		}
	}
}

// record sets the outcome of the newest release of d.
func (p *planner) record(d schema.Digest, outcome schema.Outcome) {
	if i := slices.IndexFunc(p.head.History, func(e schema.Entry) bool { return e.Digest == d && e.Outcome != "" }); i >= 0 {
		p.head.History[i].Outcome = outcome
	}
}
