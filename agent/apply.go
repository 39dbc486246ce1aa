package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
)

// apply puts r's files in place and notes what the app is owed, or else leaves
// the files as they were and says why.
func (w *worker) apply(ctx context.Context, r schema.Release) *outcome {
	b, obstacle := w.get(ctx, r)
	if obstacle != nil {
		return obstacle
	}
	fresh := r.Digest != w.record.Running.Digest
	if fresh {
		if stage, err := w.hooks.Permits(b.spec); err != nil {
			return failure(r, stage, err)
		}
	}
	switch drift := w.folder.Check(b.set); {
	case drift == nil:
		w.adopt(r, b, changes{told: w.record.Running.Digest == "" && w.wasTold(r.Version)})
	case fresh || errors.Is(drift, install.ErrOtherSet) || w.unfinished():
		obstacle = w.release(ctx, r, b)
	default:
		obstacle = w.repair(ctx, r, b, drift)
	}
	if obstacle == nil {
		w.placed = b
		w.sweep()
	}
	return obstacle
}

// unfinished reports whether a crash may have cut a switch short.
func (w *worker) unfinished() bool { return w.record.Owed != nil && w.record.Owed.Since.IsZero() }

// restore makes sure of the files of the release on record.
func (w *worker) restore(ctx context.Context) {
	var err error
	if r := w.record.Running; r.Digest == "" || w.refusedWhileAbsent(r) {
		return
	} else if obstacle := w.apply(ctx, r); obstacle != nil {
		err = obstacle.err
	}
	w.warn("cannot check the files in place", err)
}

func (w *worker) sweep() {
	if w.undo == nil && !w.swept {
		err := w.folder.Sweep()
		w.warn("cannot clear away old files", err)
		w.swept = err == nil
	}
}

func (w *worker) adopt(r schema.Release, b *bundle, c changes) {
	was := w.record
	w.record = advance(was, r, b.spec, c)
	if w.record.Running != was.Running || c.local {
		w.trial, w.unit = trial{since: time.Now()}, ""
	}
	if said := w.api.Reports(); r.Assigned > was.Running.Assigned && r.Version == was.Running.Version && (said.App.Refused || said.Supervisor.Refused) {
		w.api.AskAgain()
	}
}

func (w *worker) compare(b *bundle) changes {
	names := w.folder.Differences(b.set)
	return changes{
		local:  slices.ContainsFunc(names, func(name string) bool { return name != sealed.RemoteFile }),
		remote: slices.Contains(names, sealed.RemoteFile),
	}
}

func (w *worker) release(ctx context.Context, r schema.Release, b *bundle) *outcome {
	was, c := w.record, w.compare(b)
	w.undo, w.swept = nil, false
	change, err := w.folder.Stage(b.set)
	if err != nil {
		return failure(r, schema.StageWrite, err)
	}
	goingBack := r.Digest == was.Running.Digest && was.Owed != nil && was.Owed.Back
	if check := b.spec.Check; check != nil && c.local && !goingBack {
		err := w.timed(schema.StageCheck, func() error { return w.hooks.Check(ctx, *check, change.Dir(), b.content.EnvVars) })
		if err != nil {
			_ = change.Undo() // before the switch it has nothing to fail at
			if ctx.Err() != nil {
				return failure(r, schema.StageCheck, ctx.Err())
			}
			return w.refuseStaged(r, w.explain(err))
		}
	}
	w.adopt(r, b, c)
	if err = w.commit(); err != nil {
		err = undone(change, fmt.Errorf("save the state: %w", install.Cause(err)))
	} else {
		err = w.switchTo(change, b.set)
	}
	if err != nil {
		w.record = was
		return failure(r, schema.StageWrite, err)
	}
	if r.Digest != was.Running.Digest && w.record.Previous == was.Running && change.Replaces() {
		w.undo = change
	}
	w.metrics.installs.WithLabelValues(w.app).Inc()
	w.log.Info("installed", "version", r.Version, "commit", r.Commit.Short(), "files", len(b.config.Files), "from", b.source)
	return nil
}

// repair undoes an edit by hand. The app may have read the edit, so it is told,
// but only where that does not stop it.
func (w *worker) repair(ctx context.Context, r schema.Release, b *bundle, drift error) *outcome {
	c := w.compare(b)
	w.undo, w.swept = nil, false
	change, err := w.folder.Stage(b.set)
	if err == nil {
		err = w.switchTo(change, b.set)
	}
	if err != nil {
		return failure(r, schema.StageWrite, err)
	}
	w.adopt(r, b, changes{})
	w.record.Repaired = time.Now().UTC()
	w.metrics.repairs.WithLabelValues(w.app).Inc()
	w.log.Warn("repaired an edit by hand", "version", r.Version, "found", drift)
	if reload := b.spec.Reload; c.local && w.record.Owed == nil && hook.Acts(reload) && !hook.Stops(reload) {
		w.publish(b)
		if err := w.reload(ctx, cache.Debt{Reload: *reload}, b.content.EnvVars); err != nil && !errors.Is(err, hook.ErrNotRunning) {
			w.log.Warn("cannot reload after the repair", "error", w.explain(err))
		}
	}
	return nil
}

func (w *worker) switchTo(change *install.Change, set install.Set) error {
	if err := change.Switch(); err != nil {
		return undone(change, err)
	}
	if err := w.folder.Check(set); err != nil {
		return undone(change, fmt.Errorf("read back: %w", err))
	}
	return nil
}

func undone(change *install.Change, err error) error {
	if undoErr := change.Undo(); undoErr != nil {
		return fmt.Errorf("%w; and the old files could not all be put back: %w", err, install.Cause(undoErr))
	}
	return err
}

func (w *worker) publish(b *bundle) {
	config := b.config
	config.Restart = w.record.Restart
	w.warn("not every caller can use the API", w.api.Publish(config, serve.Origin{Source: b.source, Current: w.heard}))
	w.setReady(w.app, true)
}
