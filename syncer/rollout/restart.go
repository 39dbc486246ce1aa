package rollout

import (
	"errors"

	"github.com/resound/resound/schema"
)

// restart rolls the stable bundle out over itself, marked so that hosts restart
// the app.
func (p *planner) restart(note schema.Note) error {
	h := &p.head
	switch {
	case h.Paused != nil:
		return errors.New("it is paused; use 'resound resume'")
	case len(h.Layers) > 0 && !p.restarting() || h.Wave != nil || h.Rollout != nil && len(h.Layers) == 0:
		return errors.New("a release is under way; wait for it, or roll it back")
	}
	p.supersede()
	r := h.Stable
	r.Assigned, r.Restart = p.serial, p.serial
	h.Layers = []schema.Layer{{Release: r}}
	p.startRollout()
	p.log(schema.ActRestart, r, note, schema.Rolling)
	p.rollRestart()
	return nil
}

func (p *planner) advanceRestart() error {
	if !p.restarting() || Plan(p.Input).Next == nil {
		return NoOpError("has no step of a restart to take")
	}
	p.rollRestart()
	return nil
}

// rollRestart is independent of git, of a pin and of a refused release, none of
// which a restart changes.
func (p *planner) rollRestart() {
	if p.guard(); p.head.Rollout != nil && p.head.Paused == nil {
		p.roll()
	}
}

func (p *planner) restarting() bool { return len(p.head.Layers) == 1 && p.isRestart(p.head.Layers[0]) }

func (p *planner) isRestart(l schema.Layer) bool { return l.Digest == p.head.Stable.Digest }

// Restarted says how the restart that an operator began at serial stands.
func Restarted(in Input, serial schema.Serial) Verdict {
	p := newPlanner(in)
	h := &p.head
	if p.restarting() && h.Layers[0].Restart == serial {
		if h.Paused != nil {
			return Verdict{State: schema.Error, Detail: "paused " + by(h.Paused)}
		}
		if p.guard(); h.Rollout != nil {
			return p.roll()
		}
	}
	for _, e := range h.History {
		if e.Action != schema.ActRestart || e.Restart != serial {
			continue
		}
		c := countOf(e.Release, p.roster())
		switch {
		case e.Outcome == schema.Confirmed:
			return success(c, p.roster())
		case e.Outcome == schema.Refused && len(c.failed) > 0:
			return Verdict{State: schema.Failure, Detail: withOutcome(describeFailure(c.failed), "stopped")}
		case e.Outcome == schema.Refused:
			return Verdict{State: schema.Failure, Detail: "a host failed; stopped"}
		}
	}
	return Verdict{State: schema.Error, Detail: "superseded"}
}
