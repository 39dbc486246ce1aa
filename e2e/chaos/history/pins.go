package history

import (
	"maps"
	"slices"
)

// A place is one app in one IDC.
type place struct{ app, idc string }

func (s Slot) place() place { return place{s.App, s.IDC} }

// A pin is what operators know of a place.
type pin struct {
	// to is nil unless the place was pinned, by an order from the line since.
	to    *commit
	since int
	// echoed means that every host had the pinned set when the operator was told so.
	echoed bool
	// line is that of the last order or answer.
	line int
	// open means that an order is under way, and lost that one got no answer since
	// the last calm. Either may change the pin at any time.
	open, lost bool
}

func (c *Checker) ordered(o Order) {
	c.order = o
	at := place{o.App, o.IDC}
	c.pins[at].line, c.pins[at].open = c.line, true
	for _, s := range c.in(at) {
		if !o.Unpin {
			s.floor = nil
		}
	}
}

func (c *Checker) answered(a Answer) {
	at := place{c.order.App, c.order.IDC}
	p := c.pins[at]
	began := p.line
	p.line, p.lost = c.line, p.lost || a.Outcome == Unknown
	p.open = p.lost
	switch {
	case a.Outcome == NotDone || a.Outcome == Unknown:
	case c.order.Unpin:
		p.to = nil
	case c.commit(a.Commit) == nil:
		c.broke(RollbackStands, "%s was rolled back to %q, which is no commit", at.app, a.Commit)
	default:
		p.to, p.since, p.echoed = c.commit(a.Commit), began, a.Outcome == Confirmed
	}
	for _, s := range c.in(at) {
		c.keepsPin(s)
	}
}

// pinned returns the commit that a place is surely pinned to, or nil. Git ends a
// pin by rendering it, which any commit may have done that was the tip since.
func (c *Checker) pinned(at place) *commit {
	p, s := c.pins[at], c.in(at)[0].Slot
	if p.open || p.to == nil {
		return nil
	}
	for _, m := range slices.Backward(c.commits) {
		if maps.Equal(m.renders[s].Files, p.to.renders[s].Files) {
			return nil
		} else if m.line < p.since {
			break
		}
	}
	return p.to
}

// free reports whether a place surely has no pin.
func (c *Checker) free(at place) bool { return !c.pins[at].open && c.pins[at].to == nil }

func (c *Checker) keepsPin(s *slot) {
	to := c.pinned(s.place())
	if to != nil && c.pins[s.place()].echoed && !s.forgetful && !maps.Equal(s.held, to.renders[s.Slot].Files) {
		c.broke(RollbackStands, "%s is pinned to %s, but holds %s", s, to, s.held)
	}
}
