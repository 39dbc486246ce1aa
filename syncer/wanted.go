package syncer

import (
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/ledger"
	"github.com/resound/resound/syncer/rollout"
)

// wanted returns git's say about one head, and when time alone may change it.
//
// Git may change a head only from a fetch that began after the head was read.
// Whoever wrote that head cannot have seen a newer tip, so a stale or second
// syncer never takes hosts backwards.
func (d *driver) wanted(app string, head schema.Head, t *track) (_ *rollout.Wanted, recheck time.Time) {
	delete(d.gated, app)
	var w rollout.Wanted
	switch want := d.wants.Apps[app]; {
	case want != nil && !want.Held:
		w = want.Wanted
		w.Policy, w.Mirrored = policy(want, head), w.Mirrored && !d.cfg.NoMirror
	case want != nil || !d.wants.Complete:
		return nil, recheck
	}

	if t.unfetched = !d.wants.Git.Fetched.After(t.read); t.unfetched {
		w.Policy, w.Stale = head.Policy, true
		w.Wait = &rollout.Verdict{State: schema.Pending, Detail: "publishing"}
		if d.wants.Git.Down {
			w.Wait = &rollout.Verdict{State: schema.Error, Detail: "not published, as git cannot be fetched"}
		} else {
			d.fetch.raise()
		}
	} else if w.Digest != head.Wanted && w.Digest != "" {
		if w.Wait, recheck = d.ledger.Gate(d.route.Target, app, d.wants, w.Policy.Order, time.Now()); w.Wait != nil {
			t.gate, t.order, d.gated[app] = w.Wait, w.Policy.Order, t
		}
	}
	return &w, recheck
}

// policy gives the faster rollout only where no host would see anything but
// remote values change, whatever the commit itself changed.
func policy(want *ledger.Want, head schema.Head) schema.Policy {
	if want.Remote == nil || head.Serial == 0 || head.Stable.Digest == want.Digest && len(head.Layers) == 0 {
		return want.Policy
	}
	for _, r := range head.Releases() {
		if r.Local != want.Local {
			return want.Policy
		}
	}
	return *want.Remote
}
