// Package statedir claims a daemon's state folder.
package statedir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/resound/resound/schema"
)

// Open creates dir if need be, and holds it until release is called or the
// process ends. It refuses a folder that is in use, or that a newer release wrote.
func Open(dir string) (release func(), err error) {
	lock := flock.New(filepath.Join(dir, "lock"))
	release = func() { _ = lock.Close() }
	if err := claim(dir, lock); err != nil {
		release()
		return nil, fmt.Errorf("state folder %s: %w", dir, err)
	}
	return release, nil
}

func claim(dir string, lock *flock.Flock) error {
	// Parents stay open to all, because the apps' files may lie beside the state.
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another process is using it; stop that one, or give this one its own --state")
	}
	path := filepath.Join(dir, "format")
	text, _ := os.ReadFile(path) // one that is missing or damaged is written afresh
	switch found, _ := strconv.Atoi(strings.TrimSpace(string(text))); {
	case found > schema.Format:
		return fmt.Errorf("its file \"format\" says %d: %w", found, schema.ErrNewerFormat)
	case found == schema.Format:
		return nil
	}
	return maybe.WriteFile(path, fmt.Appendln(nil, schema.Format), 0o600)
}
