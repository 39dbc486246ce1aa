package syncer

import (
	"errors"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/syncer/internal/ledger"
	"github.com/resound/resound/syncer/proxy"
	"github.com/resound/resound/syncer/rollout"
)

const (
	// parallelWrites hides the round trips of a commit that changes many apps.
	parallelWrites = 16
	retryEvery     = 2 * time.Second
	// publishGrace is how long publishing may fail before that is an error.
	publishGrace = 30 * time.Second
	// A round of planning that takes longer than cheapPlan is followed by a rest.
	cheapPlan, maxRest = 5 * time.Millisecond, 200 * time.Millisecond
)

// A driver plans and publishes every app of one target, for one session. It
// plans only from heads that the watch has shown, never from its own writes.
type driver struct {
	*site
	session *proxy.Session
	wants   ledger.Wants
	opened  time.Time
	apps    map[string]*track
	dirty   map[string]bool
	// queued are the apps that have a head to write, once there is room.
	queued map[string]bool
	gated  map[string]*track
	// standings have yet to be given to the ledger.
	standings map[string]ledger.Standing
	written   chan write
	writes    int
}

// A track is the driver's memory of one app.
type track struct {
	// read is when a head was last read that this driver had not written.
	read time.Time
	// sent is the write that the watch has yet to show, and standing what holds
	// once it does.
	sent     *schema.Head
	standing ledger.Standing
	// wake is when to plan again, and hold until when not to write.
	wake, hold time.Time
	// unfetched means that the last plan lacked a fetch since read.
	unfetched bool
	// gate is what earlier targets said to the last plan, if they held it up.
	gate  *rollout.Verdict
	order []schema.Selector
}

type write struct {
	head *schema.Head
	err  error
}

func newDriver(s *site, session *proxy.Session) *driver {
	d := &driver{
		site: s, session: session, opened: time.Now(),
		apps: map[string]*track{}, dirty: map[string]bool{}, queued: map[string]bool{}, gated: map[string]*track{}, standings: map[string]ledger.Standing{},
		written: make(chan write, parallelWrites),
	}
	for app := range session.State.Heads {
		d.dirty[app] = true
	}
	return d
}

// run returns when the session breaks, or with a better one.
func (d *driver) run(better <-chan *proxy.Session) (*proxy.Session, error) {
	d.fetch.raise()
	for first := true; ; first = false {
		began := time.Now()
		d.readWants()
		d.planDue()
		if len(d.standings) > 0 || first {
			d.observe()
		}
		// A plan costs as much for one echo as for thousands, so in a storm of them
		// planning would take a whole core. This leaves it a third.
		if took := time.Since(began); took > cheapPlan && len(d.queued) == 0 {
			time.Sleep(min(2*took, maxRest))
		}

		select {
		case changes, open := <-d.session.Changes():
			if !open {
				return nil, d.session.Err()
			}
			d.apply(changes)
			for range len(d.session.Changes()) {
				d.apply(<-d.session.Changes())
			}
		case w := <-d.written:
			d.wrote(w)
		case <-at(d.nextWake()):
			d.wakeDue()
		case <-d.replan:
		case session := <-better:
			return session, nil
		}
	}
}

func (d *driver) observe() {
	d.ledger.Observe(d.route.Target, d.standings)
	clear(d.standings)
	d.judge.raise()
	d.eachSite(func(other *site) { // later targets may be waiting for these
		if other != d.site {
			other.replan.raise()
		}
	})
}

func (d *driver) wakeDue() {
	now := time.Now()
	for app, t := range d.apps {
		if !t.wake.IsZero() && !now.Before(t.wake) {
			t.wake, d.dirty[app] = time.Time{}, true
		}
	}
}

// readWants marks the apps for which git has news.
func (d *driver) readWants() {
	old := d.wants
	d.wants = d.ledger.Wants(d.route.Target)
	if d.wants.Git != old.Git {
		for app, t := range d.apps {
			if t.unfetched {
				d.dirty[app] = true
			}
		}
	}
	for app, t := range d.gated {
		if gate, _ := d.ledger.Gate(d.route.Target, app, d.wants, t.order, time.Now()); gate == nil || gate.Detail != t.gate.Detail {
			d.dirty[app] = true
		}
	}
	if d.wants.Revision == old.Revision {
		return
	}
	for app := range d.session.State.Heads {
		if d.wants.Complete != old.Complete || d.wants.Apps[app] != old.Apps[app] {
			d.dirty[app] = true
		}
	}
	for app, w := range d.wants.Apps {
		if w != old.Apps[app] {
			d.dirty[app] = true
		}
	}
}

func (d *driver) track(app string) *track {
	if d.apps[app] == nil {
		d.apps[app] = &track{read: d.opened}
	}
	return d.apps[app]
}

func (d *driver) apply(changes []*api.Change) {
	d.view.Lock()
	defer d.view.Unlock()
	for _, c := range changes {
		app := d.session.State.Apply(c)
		if app == "" {
			if d.ledger.Adopt(d.session.State.Verdicts[schema.Commit(c.GetName())]) {
				d.judge.raise()
			}
			continue
		}
		d.dirty[app] = true
		if c.GetKind() != api.Change_KIND_HEAD {
			continue
		}
		t := d.track(app)
		// Two syncers can pick one serial, but then only one's bundle is wanted.
		if head := d.session.State.Heads[app]; t.sent == nil || head.Serial != t.sent.Serial || head.Wanted != t.sent.Wanted {
			t.read = time.Now()
			continue
		}
		d.standings[app], t.sent = t.standing, nil
		delete(d.failing, app)
	}
}

func (d *driver) planDue() {
	for app := range d.dirty {
		d.plan(app)
	}
	for app := range d.queued {
		if d.writes == parallelWrites {
			return
		}
		d.plan(app)
	}
}

func (d *driver) plan(app string) {
	delete(d.dirty, app)
	delete(d.queued, app)
	t := d.track(app)
	if t.sent != nil {
		return // the end of the write marks it again
	}
	head, now := d.session.State.Heads[app], time.Now()
	wanted, recheck := d.wanted(app, head, t)
	out := rollout.Plan(rollout.Input{App: app, Wanted: wanted, Head: head, Echoes: d.session.State.Echoes[app], Now: now})
	standing := ledger.Standing{Digest: head.Wanted, Verdict: out.Verdict, AsOf: d.wants.AsOf}
	if wanted != nil {
		standing.Digest = wanted.Digest
	}
	if t.wake = out.Wake; !recheck.IsZero() && (t.wake.IsZero() || recheck.Before(t.wake)) {
		t.wake = recheck
	}

	switch {
	case out.Next == nil:
		d.standings[app] = standing
	case now.Before(t.hold):
		t.wake = t.hold
	case d.writes == parallelWrites:
		d.queued[app] = true
	default:
		var bundle []byte
		if out.Upload {
			bundle = d.wants.Apps[app].Bundle
		}
		t.sent, t.standing = out.Next, standing
		d.writes++
		d.tasks.Go(func() { d.written <- write{out.Next, d.session.Publish(head.Serial, *out.Next, bundle)} })
	}
}

func (d *driver) wrote(w write) {
	d.writes--
	t := d.track(w.head.App)
	// A write can take effect although its answer is an error.
	if w.err == nil || t.sent != w.head {
		return
	}
	t.sent, d.dirty[w.head.App] = nil, true
	if errors.Is(w.err, proxy.ErrConflict) {
		t.hold = time.Now().Add(100 * time.Millisecond) // for the watch to catch up
		return
	}
	t.hold = time.Now().Add(retryEvery)
	if d.failing[w.head.App].IsZero() {
		d.failing[w.head.App] = time.Now()
		d.log.Warn("cannot publish", "app", w.head.App, "target", d.route.Target, "error", w.err)
	}
	standing := t.standing
	standing.Verdict = rollout.Verdict{State: schema.Pending, Detail: "cannot publish: " + w.err.Error()}
	if time.Since(d.failing[w.head.App]) > publishGrace {
		standing.Verdict.State = schema.Error
	}
	d.standings[w.head.App] = standing
}

func (d *driver) nextWake() (next time.Time) {
	for _, t := range d.apps {
		if !t.wake.IsZero() && (next.IsZero() || t.wake.Before(next)) {
			next = t.wake
		}
	}
	return next
}
