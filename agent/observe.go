package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/schema"
)

// observe compares r with the files that are there. While they differ, its echo
// names no bundle: that neither confirms a release nor fails it for other hosts.
func (w *worker) observe(ctx context.Context, r schema.Release) outcome {
	b, obstacle := w.get(ctx, r)
	if obstacle != nil && obstacle.level == schema.Unavailable {
		return *obstacle
	}
	w.setReady(w.app, true)
	var err error
	if obstacle != nil {
		err = obstacle.err
	} else {
		err = w.differences(b)
	}
	if w.warn("observing: the host does not run the release", err); err != nil {
		return outcome{release: schema.Release{Assigned: r.Assigned}, level: schema.Written, err: fmt.Errorf("observing: %w", err)}
	}
	if w.sent.Digest != r.Digest {
		w.log.Info("observing: nothing would change", "version", r.Version)
	}
	return outcome{release: r, level: schema.Written}
}

func (w *worker) differences(b *bundle) error {
	var names []string
	for i, f := range b.set.Files {
		if b.content.Files[i].Blank {
			continue
		}
		if same, err := w.folder.Has(f); err != nil {
			return fmt.Errorf("cannot compare %s: %w", f.Name, install.Cause(err))
		} else if !same {
			names = append(names, f.Name)
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("would change %s", strings.Join(names, ", "))
	}
	return nil
}
