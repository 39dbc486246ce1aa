// Package rollout decides, without I/O, which hosts of one app in one target
// get which bundle next, and what to say about it.
package rollout

import (
	"bytes"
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
	// Wait, if set, keeps the head from turning to this bundle, and is the
	// verdict meanwhile: an earlier target has yet to confirm, say.
	Wait *Verdict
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
	// Tally is set when hosts have confirmed a success.
	Tally Tally
}

// republishEvery spaces out the answers to a host that keeps finding nothing.
const republishEvery = 2 * time.Second

type planner struct {
	Input
	head schema.Head
	// serial is what the head gets if this plan changes it.
	serial schema.Serial
	upload bool
	wake   time.Time
}

// Plan returns the next head and the verdict. It changes nothing in its input,
// and planning again from its output at the same time changes nothing more.
func Plan(in Input) Output {
	echoed := schema.Serial(0)
	for _, e := range in.Echoes {
		echoed = max(echoed, e.Serial)
	}
	p := &planner{Input: in, head: clone(in.Head), serial: max(in.Head.Serial+1, echoed+1, clockSerial(in.Now))}
	p.head.App = in.App

	// A head that hosts have passed comes from a restored etcd. Publishing its
	// stack again would send them back, so only git can replace it.
	lost := in.Head.Serial == 0 || echoed > in.Head.Serial
	var verdict Verdict
	switch w := in.Wanted; {
	case w != nil && w.Wait != nil && (lost || w.Digest != p.head.Wanted):
		if !lost {
			p.guard()
		}
		verdict = *w.Wait
	case w != nil && w.Digest == "":
		verdict = p.retire()
	case lost && (w == nil || p.refusal(w.Digest) != nil):
		verdict = Verdict{State: schema.Error, Detail: "etcd has lost its release; hosts keep their files"}
		if echoed == 0 {
			verdict.Detail = "no release yet"
		}
	default:
		if lost {
			p.restartFrom(w)
		} else if w != nil {
			p.want(w)
		}
		p.guard()
		verdict = p.advance()
		p.answerUnavailable()
	}

	out := Output{Upload: p.upload, Verdict: verdict, Wake: p.wake}
	in.Head.App = in.App
	if p.upload || !bytes.Equal(schema.Encode(p.head), schema.Encode(in.Head)) {
		p.head.Serial = p.serial
		out.Next = &p.head
	}
	return out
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
