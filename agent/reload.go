package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/schema"
)

// How long a reload may go on after the agent was told to stop. One that is cut
// short stays owed, but may have left the app down.
const reloadGrace = 5 * time.Second

var errNoRestart = errors.New("no way to restart the app: its reload names no unit and does not stop it, and no process watches over the API")

// pay runs the hook that the app is owed. It returns [hook.ErrNotRunning], and
// goes on owing, for an app that will read its files when it starts.
func (w *worker) pay(ctx context.Context) error {
	rec := &w.record
	if rec.Owed != nil && !hook.Acts(&rec.Owed.Reload) {
		return w.restartByAPI(ctx)
	}
	var env []string
	if w.placed != nil {
		// A hook may start a process that asks for this version.
		w.publish(w.placed)
		env = w.placed.content.EnvVars
	}
	if rec.Owed == nil {
		return nil
	}
	debt := *rec.Owed
	rec.Owed = &debt
	if debt.Since.IsZero() {
		debt.Since = time.Now().UTC()
		w.note()
		if jitter := debt.Reload.Jitter; jitter > 0 && !debt.Back {
			if err := hook.Sleep(ctx, rand.N(jitter)); err != nil {
				return err
			}
		}
	}
	err := w.reload(ctx, debt, env)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, hook.ErrNotRunning) && !w.restarting() && (rec.Unseen || w.booting || debt.Reload.Unit != ""):
		debt.WasDown, rec.Unseen = true, true
		return err
	case errors.Is(err, hook.ErrNotRunning):
		err = errors.New(err.Error())
	case err == nil:
		rec.Level, rec.Unseen, w.trial = schema.Reloaded, false, trial{since: time.Now()}
		w.log.Info("reloaded", "version", rec.Running.Version, "strategy", debt.Reload.Strategy)
	}
	rec.Owed = nil
	if err == nil {
		w.note()
	}
	return err
}

func (w *worker) restarting() bool { return w.record.Restart > w.record.Restarted }

func (w *worker) reload(ctx context.Context, debt cache.Debt, env []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(reloadGrace, cancel) })()
	call := hook.Call{
		Reload: debt.Reload, Dir: w.folder.Dir(), Env: env, Since: debt.Since, WasDown: debt.WasDown,
		Revive: !debt.WasDown && (debt.Back && !w.record.Unseen || w.restarting()),
	}
	if w.record.Running.Digest == "" {
		call.Dir = w.Root // going back has taken the app's folder away
	}
	if debt.WasDown {
		return w.hooks.Reload(graceful, call) // mostly a look, which would swamp the figures
	}
	return w.timed(schema.StageReload, func() error { return w.hooks.Reload(graceful, call) })
}

// restartByAPI raises the restart's number for the app's watchers, who need a
// moment to find an agent that has just started.
func (w *worker) restartByAPI(ctx context.Context) error {
	for patience := time.After(w.StayUp); !w.StandIn; {
		if said := w.api.Reports(); said.App.Attached || said.Supervisor.Attached {
			break
		}
		select {
		case <-w.api.Changed():
		case <-patience:
			w.record.Owed = nil
			return errNoRestart
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.record.Owed, w.record.Level, w.trial = nil, schema.Written, trial{since: time.Now()}
	w.note()
	w.publish(w.placed)
	return nil
}

func (w *worker) timed(stage schema.Stage, run func() error) error {
	began := time.Now()
	err := run()
	w.metrics.hookSeconds.WithLabelValues(w.app, string(stage)).Observe(time.Since(began).Seconds())
	return err
}
