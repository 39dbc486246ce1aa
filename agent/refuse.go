package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/schema"
)

// refusal returns the failure on record for r, if there is one.
func (w *worker) refusal(r schema.Release) *outcome {
	for _, f := range w.record.Refusals {
		if f.Covers(r) {
			return failure(r, f.Stage, errors.New(f.Reason))
		}
	}
	return nil
}

// refusedWhileAbsent reports whether the release on record failed its check, and
// so is not the one in place.
func (w *worker) refusedWhileAbsent(r schema.Release) bool {
	return slices.ContainsFunc(w.record.Refusals, func(f cache.Refusal) bool { return f.Covers(r) && f.Flags })
}

func (w *worker) remember(o outcome, flags bool) {
	r := o.release
	f := cache.Refusal{Digest: r.Digest, Assigned: r.Assigned, Stage: o.stage, Reason: reason(o.err), Flags: flags}
	w.record.Refusals = append(w.record.Refusals, f)
}

// refuseStaged remembers a failed check. It can be that of the release on record,
// after a crash or with another --var.
func (w *worker) refuseStaged(r schema.Release, err error) *outcome {
	rec, o := &w.record, failure(r, schema.StageCheck, err)
	onRecord := r.Digest == rec.Running.Digest
	w.remember(*o, onRecord && rec.Previous.Digest == "")
	if onRecord && rec.Previous.Digest != "" {
		rec.Running, rec.Level, rec.Previous, rec.Owed = rec.Previous, rec.PreviousLevel, schema.Release{}, nil
	}
	w.note()
	return o
}

func (w *worker) canGoBack() bool { return w.record.Previous.Digest != "" || w.undo != nil }

// fail deals with a failure of the release in place. With nothing to go back to
// the files stay, and bad health is echoed for only as long as it lasts.
func (w *worker) fail(ctx context.Context, o outcome) outcome {
	rec := &w.record
	cause, _ := errors.AsType[*hook.Failure](o.err)
	byHook := o.stage == schema.StageReload && (cause == nil || cause.Summary != "")
	if w.obstacle != nil && !w.canGoBack() {
		// The output on the host stays that of the failure which is echoed.
		w.warn("the files that the host stays on fail too", o.err)
		return o
	}
	o.err, rec.Restarted = w.explain(o.err), rec.Restart
	if !byHook && !w.canGoBack() {
		return o
	}
	w.remember(o, false)
	w.obstacle = cmp.Or(w.obstacle, &o)
	if w.canGoBack() {
		w.goBack(ctx)
		if cause != nil && cause.TimedOut && ctx.Err() == nil {
			w.report(*w.obstacle, false) // the next hook may hang as well
		}
		if back := w.progress(ctx); back.level == schema.Failed && ctx.Err() == nil {
			w.warn("the files that the host stays on fail too", back.err)
		}
	}
	return o
}

// goBack brings back the previous files, and owes the app a hook if it had one
// for the failed files.
func (w *worker) goBack(ctx context.Context) {
	rec, failed := &w.record, w.placed
	reload, level := failed.spec.Reload, schema.Written
	same := false
	if rec.Previous.Digest != "" {
		if b, _ := w.get(ctx, rec.Previous); b != nil {
			if same = !w.compare(b).local; hook.Acts(b.spec.Reload) {
				reload = b.spec.Reload
			}
		}
	}
	rec.Owed = nil
	if debt := owe(reload, false); debt != nil && !same {
		debt.Back, rec.Owed = true, debt
	} else if !rec.Proven && w.api.Reports().App.Refused {
		level = rec.PreviousLevel // an app that refuses a version keeps the one it had
	} else if same {
		level = below(rec.PreviousLevel, failed.spec)
	}
	w.log.Warn("going back to the previous files", "failed", rec.Running.Version, "version", rec.Previous.Version)
	rec.Running, rec.Previous, rec.Level, rec.Proven, rec.Alias = rec.Previous, schema.Release{}, level, false, ""
	w.placed, w.trial = nil, trial{since: time.Now()}
	w.warn("cannot save the state", w.commit())

	if undo := w.undo; undo != nil {
		w.undo = nil
		w.warn("cannot put the old files back", install.Cause(undo.Undo()))
	}
	if rec.Running.Digest == "" {
		w.warn("not every caller can use the API", w.api.Publish(serve.Config{}, serve.Origin{}))
		w.setReady(w.app, false)
	}
	w.restore(ctx)
}
