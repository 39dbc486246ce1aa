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
	"strconv"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/resound/resound/schema"
)

const format = 1

// A Cache is a state folder that this process holds the lock of.
type Cache struct {
	dir  string
	lock *os.File
}

// Open creates the folder if need be. It refuses one that is in use, or that a
// newer release wrote.
func Open(state string, t schema.Target) (*Cache, error) {
	lock, err := lockFolder(state)
	if err != nil {
		return nil, fmt.Errorf("state folder %s: %w", state, err)
	}
	c := &Cache{dir: filepath.Join(state, "cache", t.Env, t.IDC), lock: lock}
	if err := claimFormat(filepath.Join(state, "format")); err != nil {
		c.Close()
		return nil, fmt.Errorf("state folder %s: %w", state, err)
	}
	return c, nil
}

// The kernel drops the lock with the process, so a crash leaves none behind.
func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return nil, err // parents stay open, because the apps' files may lie beside the state
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = errors.New("another agent is using it; stop that one, or give this one its own --state")
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func claimFormat(path string) error {
	text, _ := os.ReadFile(path) // one that is missing or damaged is written afresh
	if found, _ := strconv.Atoi(strings.TrimSpace(string(text))); found > format {
		return fmt.Errorf("format %d: %w", found, schema.ErrNewerFormat)
	}
	return put(path, fmt.Appendln(nil, format))
}

// Close gives up the lock.
func (c *Cache) Close() { _ = c.lock.Close() }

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
