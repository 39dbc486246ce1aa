package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/schema"
)

const (
	// How long probes may take to turn good, unless the bundle says.
	refreshPatience = 10 * time.Second
	restartPatience = time.Minute
	// A proven app counts as unhealthy after this many bad probes in a row.
	maxMisses = 3
	// The shortest time between two probes, and the longest while a release bakes.
	quickLook = 100 * time.Millisecond
	bakeLook  = time.Second
)

// A trial is the watch kept on the release in place. A restart of the agent
// begins it afresh.
type trial struct {
	// since is when the app was told, and good when the probes turned good.
	since, good time.Time
	misses      int
	// answered is set once a probe has reached the app.
	answered bool
	// ailment is why the app is unhealthy, in the words of the first probe to say so.
	ailment error
	// next is when to look again, or zero to wait for news.
	next time.Time
}

// follow takes the release in place as far as it can go now, and echoes. It never
// waits for the app, so a newer stack is never held up.
func (w *worker) follow(ctx context.Context, repeat bool) {
	if w.placed == nil && w.obstacle == nil {
		return
	}
	got := w.progress(ctx)
	if got.level == schema.Failed && ctx.Err() == nil {
		got = w.fail(ctx, got)
	}
	if w.obstacle != nil {
		got = *w.obstacle
	}
	if w.note(); ctx.Err() == nil {
		w.report(got, repeat)
	}
}

func (w *worker) progress(ctx context.Context) outcome {
	r := w.record.Running
	w.trial.next = time.Time{}
	if w.placed == nil && (r.Digest != "" || w.record.Owed == nil) {
		return outcome{}
	}
	w.attach(ctx)
	switch err := w.pay(ctx); {
	case errors.Is(err, hook.ErrNotRunning):
		w.lookAgain(w.Poll)
		return outcome{release: r, level: schema.Written, err: err}
	case err != nil:
		return *failure(r, schema.StageReload, err)
	case w.placed == nil:
		return outcome{}
	case w.StandIn:
		w.record.Level = w.placed.spec.Needs()
		w.prove()
		return outcome{release: r, level: w.record.Level}
	}
	return w.confirm(ctx, w.placed.spec)
}

// attach asks systemd about the bundle's unit until it is found.
func (w *worker) attach(ctx context.Context) {
	var name string
	if w.placed != nil && w.placed.spec.Reload != nil {
		name = w.placed.spec.Reload.Unit
	}
	if name != w.unit {
		if w.unit = ""; name != "" && w.hooks.Attached(ctx, name) == nil {
			w.unit = name
		}
	}
}

// lookAgain backs off as the release ages.
func (w *worker) lookAgain(atMost time.Duration) {
	w.trial.next = time.Now().Add(max(quickLook, min(time.Since(w.trial.since)/10, atMost)))
}

func (w *worker) confirm(ctx context.Context, spec schema.Bundle) outcome {
	rec, said := &w.record, w.api.Reports()
	switch {
	case said.App.Refused:
		// Reports end with the agent, which must not start again on the app's earlier word.
		rec.Level = unconfirmed(rec.Level, spec)
		return *failure(rec.Running, schema.StageHealth, &hook.Failure{Output: []byte(said.App.Reason)})
	case said.Supervisor.Refused && (!rec.Proven || w.canGoBack()):
		return *failure(rec.Running, schema.StageReload, &hook.Failure{Output: []byte(said.Supervisor.Reason)})
	}
	shown, err := w.probe(ctx, spec)
	if errors.Is(err, hook.ErrNotRunning) && !w.trial.answered && (rec.Unseen || w.booting) {
		rec.Unseen = true
		return outcome{release: rec.Running, level: schema.Written, err: err}
	}
	w.credit(spec, said, shown, err)
	if !rec.Proven {
		return w.await(spec, said, err)
	}
	w.prove()
	if err == nil {
		w.trial.misses, w.trial.ailment = 0, nil
	} else if w.trial.misses++; w.trial.misses >= maxMisses {
		w.trial.ailment = cmp.Or(w.trial.ailment, err)
		return *failure(rec.Running, schema.StageHealth, w.trial.ailment)
	} else {
		w.trial.next = time.Now().Add(min(bakeLook, w.Poll))
	}
	return outcome{release: rec.Running, level: rec.Level}
}

func probed(spec schema.Bundle) bool {
	return spec.Confirm != nil && spec.Confirm.HealthURL+spec.Confirm.VersionURL != ""
}

// probe says whether version_url shows the version in place.
func (w *worker) probe(ctx context.Context, spec schema.Bundle) (shown bool, err error) {
	if !probed(spec) {
		return false, nil
	}
	rec := &w.record
	shown, err = w.hooks.Probe(ctx, *spec.Confirm, rec.Running.Version, rec.Alias)
	if !errors.Is(err, hook.ErrNotRunning) {
		if rec.Unseen && !w.trial.answered {
			w.trial.since = time.Now() // the app's time starts when the app does
		}
		w.trial.answered, rec.Unseen = true, false
	}
	if w.canGoBack() || !rec.Proven && w.trial.ailment == nil {
		w.lookAgain(min(bakeLook, w.Poll))
	} else if rec.Unseen || !rec.Proven {
		w.lookAgain(w.Poll)
	}
	return shown, err
}

// credit sets the level by what the app has said or shown.
func (w *worker) credit(spec schema.Bundle, said serve.Reports, shown bool, ailment error) {
	rec := &w.record
	switch {
	case ailment != nil:
	case said.App.Accepted || shown:
		rec.Level, rec.Unseen = schema.InUse, false
	case said.Supervisor.Accepted && rec.Level == schema.Written && (!hook.Acts(spec.Reload) || w.restarting()):
		rec.Level, rec.Unseen = schema.Reloaded, false
	case rec.Level == schema.InUse && probed(spec) && spec.Confirm.VersionURL != "":
		rec.Level = unconfirmed(rec.Level, spec)
	}
}

// await judges a release that has yet to prove itself.
func (w *worker) await(spec schema.Bundle, said serve.Reports, ailment error) outcome {
	rec, t, now := &w.record, &w.trial, time.Now()
	stopped := hook.Stops(spec.Reload) || w.restarting()
	// version_url shows the same before and after a restart by the app's watchers.
	restarted := !w.restarting() || owe(spec.Reload, true) != nil || said.App.Accepted || said.Supervisor.Accepted
	if ailment == nil && restarted && rec.Level.Reaches(spec.Needs()) {
		// Right after a refresh, it may still be the old config that answers.
		hold := w.StayUp / 3
		if stopped {
			hold = w.StayUp
		}
		if t.good, t.ailment = cmp.Or(t.good, now), nil; !probed(spec) || now.Sub(t.good) >= hold {
			w.prove()
			return outcome{release: rec.Running, level: rec.Level}
		}
		w.lookAgain(hold / 3)
		return outcome{release: rec.Running, level: below(rec.Level, spec)}
	}
	t.good = time.Time{}
	if limit := w.patience(spec, stopped, ailment); limit > 0 {
		if deadline := t.since.Add(limit); now.After(deadline) {
			t.ailment = cmp.Or(t.ailment, ailment, fmt.Errorf("the app did not confirm version %s within %s", rec.Running.Version, limit))
			return *failure(rec.Running, schema.StageHealth, t.ailment)
		} else if t.next.IsZero() {
			t.next = deadline
		}
	}
	return outcome{release: rec.Running, level: below(rec.Level, spec)}
}

// patience is how long an app has to prove a release. It is zero where mere
// silence is left to the rollout's own timeout.
func (w *worker) patience(spec schema.Bundle, stopped bool, ailment error) time.Duration {
	var own, jitter time.Duration
	if r := spec.Reload; r != nil && !hook.Acts(r) {
		own, jitter = r.Timeout, r.Jitter
	}
	asked := ailment != nil || w.restarting()
	if c := spec.Confirm; c != nil {
		own, asked = cmp.Or(c.Timeout, own), asked || c.VersionURL != ""
	}
	switch {
	case own > 0 && (asked || !w.record.Unseen):
		return own + jitter
	case !asked:
		return 0
	case stopped || w.record.Previous.Digest == "":
		return restartPatience + jitter
	}
	return refreshPatience + jitter
}

// prove lets go of what a release needed while it could still fail.
func (w *worker) prove() {
	rec := &w.record
	if !rec.Proven {
		rec.Proven, rec.Restarted = true, rec.Restart
		if hook.Acts(w.placed.spec.Reload) && rec.Level.Reaches(schema.Reloaded) {
			w.markTold(rec.Running.Version)
		}
	}
	if w.undo != nil {
		w.undo = nil
		w.sweep()
	}
	if rec.Stack.Stable.Digest == rec.Running.Digest {
		rec.Previous, rec.PreviousLevel = schema.Release{}, ""
	}
}
