// Package cache is the agent's state folder:
//
//	lock
//	format                        the version of this layout
//	cache/ENV/IDC/APP/record      the newest stack seen, and the release in place
//	cache/ENV/IDC/APP/DIGEST      a bundle as it was published, secrets sealed
//
// The target is part of the path, so nothing that was cached for one is ever
// used in another. Whatever is damaged counts as absent.
package cache

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/statedir"
)

// A Cache is a state folder that this process holds the lock of.
type Cache struct {
	dir     string
	release func()
}

// Open claims the state folder.
func Open(state string, t schema.Target) (*Cache, error) {
	release, err := statedir.Open(state)
	if err != nil {
		return nil, err
	}
	return &Cache{filepath.Join(state, "cache", t.Env, t.IDC), release}, nil
}

// Close gives up the lock.
func (c *Cache) Close() { c.release() }

// put durably replaces a file, unless it already holds content.
func put(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(dir)); err != nil {
		// The temporary name is random, and would make each attempt's error news.
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		return fmt.Errorf("write %s: %w", path, err)
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
