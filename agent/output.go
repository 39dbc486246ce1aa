package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/schema"
)

// How much of the end of a command's output an echo carries.
const quotedBytes = 400

func (w *worker) hookFile(ending string) string { return filepath.Join(w.hooks.Scratch, w.app+ending) }

// explain keeps a failure's output on the host, and returns what may leave it.
// There are too many ways to encode a secret to search for them, so with a secret
// in any bundle that the app may have read, none of the output leaves.
func (w *worker) explain(err error) error {
	f, ok := errors.AsType[*hook.Failure](err)
	if !ok || len(bytes.TrimSpace(f.Output)) == 0 {
		return err
	}
	path := w.hookFile(".log")
	saveErr := cache.Put(path, f.Output)
	w.warn("cannot keep a hook's output", saveErr)
	switch summary := cmp.Or(f.Summary, "the app refused it"); {
	case w.nearSecrets() && saveErr != nil:
		return errors.New(summary)
	case w.nearSecrets():
		return fmt.Errorf("%s; see %s on the host", summary, path)
	case f.Summary == "":
		return errors.New(string(f.Output))
	}
	text := strings.Join(strings.Fields(string(f.Output)), " ")
	return fmt.Errorf("%s: %s", f.Summary, text[max(0, len(text)-quotedBytes):])
}

func (w *worker) nearSecrets() bool {
	for _, r := range []schema.Release{w.record.Running, w.record.Previous} {
		if b := w.bundles[r.Digest]; r.Digest != "" && (b == nil || b.content == nil) {
			return true // unknown
		}
	}
	for _, b := range w.bundles {
		if b.secret {
			return true
		}
	}
	return false
}

// markTold notes beside the files that the app has taken them, so that losing the
// state folder restarts nothing.
func (w *worker) markTold(v schema.Version) {
	w.warn("cannot note the reload", cache.Put(w.hookFile(".told"), []byte(v)))
}

func (w *worker) wasTold(v schema.Version) bool {
	told, _ := os.ReadFile(w.hookFile(".told")) // without it the hook runs again
	return string(told) == string(v)
}
