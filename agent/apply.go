package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/schema"
)

// apply makes r the release in place, or leaves the files as they were.
func (w *worker) apply(ctx context.Context, r schema.Release) outcome {
	b, err := w.load(ctx, r.Digest)
	if err != nil {
		return outcome{release: r, level: schema.Unavailable, err: err}
	}
	if err := w.open(b, r); err != nil {
		return outcome{release: r, level: schema.Failed, stage: schema.StageOpen, err: err}
	}
	if err := w.write(r, *b.opened); err != nil {
		return outcome{release: r, level: schema.Failed, stage: schema.StageWrite, err: err}
	}
	w.record.Running = r
	w.warn("cannot clear away old files", w.folder.Sweep())
	if w.StandIn && r.Confirm != "" {
		return outcome{release: r, level: r.Confirm}
	}
	return outcome{release: r, level: schema.Written}
}

func (w *worker) write(r schema.Release, set install.Set) error {
	drift := w.folder.Check(set)
	if drift == nil {
		return nil
	}
	running := r.Digest == w.record.Running.Digest
	if !running {
		// Unless the release is on record, a restart would take it for an edit
		// by hand and go back to the one before.
		if err := w.save(); err != nil {
			return fmt.Errorf("save the state: %w", install.Cause(err))
		}
	}
	if err := w.install(set); err != nil {
		return err
	}
	if running && !errors.Is(drift, install.ErrOtherSet) {
		w.record.Repaired = time.Now().UTC()
		w.log.Warn("repaired an edit by hand", "version", r.Version, "found", drift)
	} else {
		w.log.Info("installed", "version", r.Version, "commit", r.Commit.Short(), "files", len(set.Files))
	}
	return nil
}

func (w *worker) install(set install.Set) error {
	change, err := w.folder.Stage(set)
	if err != nil {
		return err
	}
	if err = change.Switch(); err == nil {
		if err = w.folder.Check(set); err == nil {
			return nil
		}
		err = fmt.Errorf("read back: %w", err)
	}
	if undoErr := change.Undo(); undoErr != nil {
		return fmt.Errorf("%w; and the old files could not all be put back: %w", err, install.Cause(undoErr))
	}
	return err
}
