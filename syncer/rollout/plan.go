// Package rollout decides, without I/O, which hosts of one app in one target
// get which bundle next, and what to say about it.
package rollout

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/resound/resound/schema"
)

// Input is all that a plan depends on.
type Input struct {
	App string
	// Wanted is nil when git has no say: it is out of reach, or the app does not
	// render. The rollout in the head then goes on.
	Wanted *Wanted
	// Head has serial 0 if there is none.
	Head schema.Head
	// Echoes are by host.
	Echoes map[string]schema.Echo
	Now    time.Time
}

// Wanted is what git asks for.
type Wanted struct {
	// An empty Digest retires the app.
	schema.Release
	Who    string
	Policy schema.Policy
	Why    string
	// Wait, if set, keeps the head from turning to this bundle, and is the
	// verdict meanwhile: an earlier target has yet to confirm, say.
	Wait *Verdict
	// Stale means that git was not fetched since the head was read. Wait is then set.
	Stale bool
}

// Output is a plan.
type Output struct {
	// Next is the head to publish, or nil to leave it as it is.
	Next *schema.Head
	// Upload says that the wanted bundle must be sent with Next.
	Upload bool
	// Verdict is about the wanted bundle, and holds once Next is stored.
	Verdict Verdict
	// Wake is when time alone may change the plan; zero for never.
	Wake time.Time
}

// A Verdict is how one app stands in one target.
type Verdict struct {
	State  schema.State
	Detail string
	// Gated means that the cause lies in an earlier target.
	Gated bool
	// For a success, Hosts says whether each confirmed or was tolerated, and Level
	// is the lowest that they reached.
	Hosts map[string]bool
	Level schema.Level
}

// republishEvery spaces out the answers to a host that keeps finding nothing.
const republishEvery = 2 * time.Second

type planner struct {
	Input
	head schema.Head
	// echoers are the hosts that have an echo, by rank, once roster has been called.
	echoers []host
	// serial is what the head gets if this plan changes it.
	serial schema.Serial
	// echoed is the highest serial that a host has seen, and seen the furthest lineage.
	echoed schema.Serial
	seen   schema.Lineage
	// upload and rebase make a new head even of an unchanged one. With rebase,
	// hosts take it whatever they have seen before, pins aside.
	upload, rebase bool
	wake           time.Time
}

func newPlanner(in Input) *planner {
	p := &planner{Input: in, head: clone(in.Head)}
	for _, e := range in.Echoes {
		p.hear(e)
	}
	p.serial = max(max(in.Head.Serial, in.Head.Base, in.Head.PinSerial, p.echoed, p.seen.Base, p.seen.PinSerial)+1, clockSerial(in.Now))
	p.head.App, p.Head.App = in.App, in.App
	return p
}

// Plan returns the next head and the verdict. It changes nothing in its input,
// and planning again from its output at the same time changes nothing more.
func Plan(in Input) Output {
	p := newPlanner(in)
	verdict := p.plan()
	out := Output{Upload: p.upload, Verdict: verdict, Wake: p.wake}
	if p.upload || p.rebase || !bytes.Equal(schema.Encode(p.head), schema.Encode(p.Head)) {
		out.Next = new(p.next())
	}
	return out
}

// next is the head as it is published.
func (p *planner) next() schema.Head {
	h := p.head
	if h.Serial, h.Pinned = p.serial, h.Pin != nil; p.rebase || h.Stable.Digest != p.Head.Stable.Digest {
		h.Base = p.serial
	}
	return h
}

func (p *planner) plan() Verdict {
	h, w := &p.head, p.Wanted
	// A head that hosts have passed comes from a restored etcd. Publishing its
	// stack again would send them back, so only git or a pin can replace it.
	lost := h.Serial == 0 || p.echoed > h.Serial || h.Behind(p.seen)
	if h.Serial != 0 && p.lostOrder() {
		return lostOrderVerdict
	}
	if !lost && p.restarting() {
		p.rollRestart()
	}
	if h.Pin != nil && !p.releasePin() {
		p.rebase = lost
		if w != nil && w.Version == h.Stable.Version {
			return *w.Wait
		}
		return Verdict{State: schema.Error, Detail: fmt.Sprintf("pinned to %s %s", h.Stable.Commit.Short(), by(h.Pin))}
	}

	turning := w != nil && (lost || w.Digest != h.Wanted)
	switch {
	case lost && (w == nil || p.refusal(w.Digest) != nil):
		if p.echoed == 0 {
			return Verdict{State: schema.Error, Detail: "no release yet"}
		}
		return Verdict{State: schema.Error, Detail: "etcd has lost its release; hosts keep their files"}
	case lost && w.Wait != nil:
		return *w.Wait
	case lost && !p.heardOut():
		return Verdict{State: schema.Pending, Detail: "etcd was restored; hearing from its hosts"}
	// A revert to the stable release takes no host further.
	case !lost && h.Paused != nil && (turning && w.Digest != h.Stable.Digest || !turning && h.Rollout != nil && p.topLayer() != nil):
		return p.held(Verdict{State: schema.Error, Detail: "paused " + by(h.Paused)})
	case turning && w.Wait != nil:
		return p.held(*w.Wait)
	case w != nil && w.Digest == "":
		return p.retire()
	case lost:
		p.restartFrom(w)
	case w != nil:
		p.want(w)
	}
	p.guard()
	verdict := p.advance()
	p.answerUnavailable()
	return verdict
}

// held moves no host onto anything, but still rolls back what fails.
func (p *planner) held(v Verdict) Verdict {
	p.guard()
	if p.head.Rollout != nil {
		p.head.Rollout.Hosts = names(p.roster())
	} else if p.Wanted == nil || p.Wanted.Digest == p.head.Wanted {
		return p.advance()
	}
	return v
}

func clockSerial(now time.Time) schema.Serial { return schema.Serial(max(0, now.UnixMilli())) }

// answerUnavailable publishes again for a host that found nothing since the
// head was written.
func (p *planner) answerUnavailable() {
	if p.Wanted == nil || p.head.Top().Digest != p.Wanted.Digest {
		return
	}
	for _, e := range p.Echoes {
		ours := e.Digest == "" || e.Digest == p.Wanted.Digest
		since := e.Serial >= p.Head.Serial || clockSerial(e.At) > p.Head.Serial
		if e.Level == schema.Unavailable && ours && since && p.reached(time.UnixMilli(int64(p.Head.Serial)).Add(republishEvery)) {
			p.upload = true
		}
	}
}

// reached reports whether t has come, and otherwise asks to be woken then.
func (p *planner) reached(t time.Time) bool {
	if !p.Now.Before(t) {
		return true
	}
	if p.wake.IsZero() || t.Before(p.wake) {
		p.wake = t
	}
	return false
}

// clone copies what a plan edits in place.
func clone(h schema.Head) schema.Head {
	h.Layers, h.Refusals, h.History = slices.Clone(h.Layers), slices.Clone(h.Refusals), slices.Clone(h.History)
	if h.Rollout != nil {
		rollout := *h.Rollout
		h.Rollout = &rollout
	}
	return h
}
