package rollout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/resound/resound/schema"
)

// An Order is an operator's action on one head.
type Order struct {
	Action   schema.Action
	Who, Why string
	// For a rollback, To starts the commit or version to go to, and Undo the
	// commit to undo. With neither, it goes back one release.
	To, Undo string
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
	p.head.Serial = p.serial
	return p.head, err
}

// pin moves every host at once, since no syncer may be there to take steps.
func (p *planner) pin(o Order, note schema.Note) error {
	h := &p.head
	if h.Pin != nil && o.To == "" && o.Undo == "" {
		// Going back once more would punish running the command again for an IDC
		// that was out of reach.
		return NoOpError(fmt.Sprintf("is already pinned to %s; use --to for another release", h.Stable.Commit.Short()))
	}
	r, err := p.rollbackTarget(o)
	if err != nil {
		return err
	}
	if h.Pin != nil && r.Digest == h.Stable.Digest {
		return NoOpError("is already pinned to " + r.Commit.Short())
	}
	p.supersede()
	r.Assigned, r.Restart = p.serial, 0
	h.Stable, h.Layers, h.Wanted, h.Rollout, h.Wave = r, nil, "", nil, nil
	h.Pin, h.PinSerial = &note, p.serial
	p.forgive(r.Digest)
	p.log(schema.ActRollback, r, note, schema.Pinned)
	return nil
}

func (p *planner) rollbackTarget(o Order) (schema.Release, error) {
	h := &p.head
	if o.To != "" {
		i := slices.IndexFunc(h.History, func(e schema.Entry) bool {
			return strings.HasPrefix(string(e.Commit), o.To) || strings.HasPrefix(string(e.Version), o.To)
		})
		if i < 0 {
			return schema.Release{}, fmt.Errorf("no release in its history has the commit or version %s; see 'resound history %s'", o.To, p.App)
		}
		return h.History[i].Release, nil
	}

	from := slices.IndexFunc(h.History, func(e schema.Entry) bool {
		return e.Action == schema.Shipped && strings.HasPrefix(string(e.Commit), o.Undo)
	})
	if from < 0 && o.Undo != "" {
		return schema.Release{}, NoOpError("has no release of that commit in its history")
	}
	leaving := h.Top().Version
	if from >= 0 {
		leaving = h.History[from].Version
	}
	// The stable release may have missed confirmation only by a dead host.
	if o.Undo == "" && h.Stable.Version != leaving {
		return h.Stable, nil
	}
	for _, e := range h.History[from+1:] {
		if e.Version != leaving && (e.Outcome == schema.Confirmed || e.Outcome == schema.Pinned || e.Digest == h.Stable.Digest) {
			return e.Release, nil
		}
	}
	return schema.Release{}, errors.New("its history has no earlier confirmed release")
}

// unpin moves no host: git's bundle then rolls out from the pinned one by steps.
func (p *planner) unpin(note schema.Note) error {
	if p.head.Pin == nil {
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
	return !w.Stale && p.unpin(schema.Note{Who: "git", Why: "commit " + w.Commit.Short() + " renders the pinned version", When: p.Now}) == nil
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
