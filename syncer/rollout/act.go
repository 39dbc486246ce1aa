package rollout

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/resound/resound/schema"
)

// An Order is an operator's action on one head.
type Order struct {
	Action   schema.Action
	Who, Why string
	// For a rollback, To starts the commit or version to go to. Otherwise it goes
	// to the last good release from Before, which defaults to the last change.
	To     string
	Before time.Time
}

// A NoOpError says why an order has nothing to do in this target.
type NoOpError string

func (e NoOpError) Error() string { return string(e) }

// Act returns the head that an order leads to. It needs no git.
func Act(head schema.Head, echoes map[string]schema.Echo, o Order, now time.Time) (schema.Head, error) {
	switch {
	case head.Serial == 0:
		return head, NoOpError("has no release here")
	case head.Retired && head.Pin == nil:
		return head, NoOpError("is retired")
	}
	p := newPlanner(Input{App: head.App, Head: head, Echoes: echoes, Now: now})
	note := schema.Note{Who: o.Who, Why: o.Why, When: now}
	var err error
	switch o.Action {
	case schema.ActRollback:
		err = p.pin(o, note)
	case schema.ActUnpin:
		err = p.unpin(note)
	case schema.ActRetry:
		err = p.retry(note)
	case schema.ActRestart:
		err = p.restart(note)
	case schema.ActPause, schema.ActResume:
		err = p.pause(o.Action, note)
	case schema.ActAdvance:
		err = p.advanceRestart()
	default:
		err = fmt.Errorf("unknown action %.40q", o.Action)
	}
	return p.next(), err
}

// unpin moves no host: git's bundle then rolls out from the pinned one by steps.
func (p *planner) unpin(note schema.Note) error {
	if p.head.Pin == nil && !p.lostOrder() {
		return NoOpError("is not pinned")
	}
	p.head.Pin, p.head.PinSerial = nil, p.serial
	p.log(schema.ActUnpin, p.head.Stable, note, "")
	return nil
}

// releasePin clears the pin if git renders the pinned version.
func (p *planner) releasePin() bool {
	w := p.Wanted
	if w == nil || w.Version != p.head.Stable.Version {
		return false
	}
	// A stale syncer's tip may be from before the commit that was rolled back.
	if w.Stale {
		return false
	}
	// Git ends this pin only, so a later one that a restored head has missed must outrank it.
	p.head.Pin, p.head.PinSerial = nil, max(p.head.PinSerial+1, p.seen.PinSerial)
	p.log(schema.ActUnpin, p.head.Stable, schema.Note{Who: "git", Why: "commit " + w.Commit.Short() + " renders the pinned version", When: p.Now}, "")
	return true
}

// retry makes the head forget what git asked for, so that the syncer asks anew.
func (p *planner) retry(note schema.Note) error {
	h := &p.head
	if h.Pin != nil {
		return errors.New("it is pinned; use 'resound unpin'")
	}
	tried := h.Top()
	if i := slices.IndexFunc(h.History, func(e schema.Entry) bool { return e.Digest == h.Wanted }); i >= 0 {
		tried = h.History[i].Release
	}
	if state := Plan(p.Input).Verdict.State; state == schema.Success || state == schema.Pending {
		return NoOpError("has no failed release")
	}
	p.forgive(h.Wanted)
	h.Wanted = ""
	p.log(schema.ActRetry, tried, note, "")
	return nil
}

func (p *planner) forgive(d schema.Digest) {
	p.head.Refusals = slices.DeleteFunc(p.head.Refusals, func(r schema.Refusal) bool { return r.Digest == d })
}

func (p *planner) pause(action schema.Action, note schema.Note) error {
	h := &p.head
	switch pausing := action == schema.ActPause; {
	case pausing && h.Paused != nil:
		return NoOpError("is already paused " + by(h.Paused))
	case pausing:
		h.Paused = &note
	case h.Paused == nil:
		return NoOpError("is not paused")
	default:
		h.Paused = nil
		if h.Rollout != nil {
			h.Rollout.Moved = p.Now
		}
	}
	p.log(action, h.Top(), note, "")
	return nil
}
