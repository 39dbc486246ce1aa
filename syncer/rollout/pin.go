package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/resound/resound/schema"
)

// pin moves every host at once, since no syncer may be there to take steps.
func (p *planner) pin(o Order, note schema.Note) error {
	h := &p.head
	at, err := p.rollbackTarget(o)
	if h.Pin != nil && !p.lostOrder() && !p.repins(o, at, err) {
		return NoOpError(fmt.Sprintf("is already pinned to %s; use --to for another release", h.Stable.Commit.Short()))
	} else if err != nil {
		return err
	}
	r := h.History[at].Release
	p.supersede()
	for i, e := range h.History[:at] {
		if good(e) && e.Version != r.Version {
			h.History[i].Outcome = schema.RolledBack
		}
	}
	r.Assigned, r.Restart = p.serial, 0
	h.Stable, h.Layers, h.Wanted, h.Rollout, h.Wave = r, nil, "", nil, nil
	h.Pin, h.PinSerial, p.rebase = &note, p.serial, true
	p.forgive(r.Digest)
	p.log(schema.ActRollback, r, note, schema.Pinned)
	return nil
}

// repins reports whether an order should move a pin. Running a rollback again,
// for an IDC that was out of reach, must leave the others as they are.
func (p *planner) repins(o Order, at int, err error) bool {
	h := &p.head
	if o.To != "" {
		return err != nil || h.History[at].Digest != h.Stable.Digest
	}
	pinned := slices.IndexFunc(h.History, func(e schema.Entry) bool { return e.Action == schema.Shipped && e.Digest == h.Stable.Digest })
	return err == nil && 0 <= pinned && pinned < at
}

func good(e schema.Entry) bool {
	return e.Action == schema.Shipped && (e.Outcome == schema.Confirmed || e.Outcome == schema.Proven)
}

// LastChange returns the release that brought the version which git last gave.
// A reseal brings none.
func LastChange(head schema.Head) (last schema.Entry) {
	for _, e := range head.History {
		if e.Action != schema.Shipped {
			continue
		}
		if last.Version != "" && e.Version != last.Version {
			break
		}
		last = e
	}
	return last
}

// rollbackTarget returns an index into the history.
func (p *planner) rollbackTarget(o Order) (int, error) {
	h := &p.head
	if o.To != "" {
		at := slices.IndexFunc(h.History, func(e schema.Entry) bool {
			return strings.HasPrefix(string(e.Commit), o.To) || strings.HasPrefix(string(e.Version), o.To)
		})
		if at < 0 {
			return 0, fmt.Errorf("no release in its history has the commit or version %s; see 'resound history %s'", o.To, p.App)
		}
		return at, nil
	}

	last := LastChange(*h)
	before := cmp.Or(o.Before, last.When)
	at := slices.IndexFunc(h.History, func(e schema.Entry) bool {
		// What hosts go back to when a release fails will do too, confirmed or not.
		usable := good(e) || e.Action == schema.Shipped && e.Digest == h.Stable.Digest
		return usable && e.When.Before(before) && (e.Version != last.Version || last.When.Before(before))
	})
	if at < 0 {
		return 0, errors.New("its history has no earlier confirmed release")
	}
	return at, nil
}
