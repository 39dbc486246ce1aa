package cache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/resound/resound/schema"
)

const (
	recordName = "record"
	leftName   = "left"
)

// App is one app's part of the cache. One goroutine uses it. The zero App holds
// nothing and writes nothing.
type App struct{ dir string }

// AppIn returns the part of the app with this name, which must be valid. Only the
// holder of the lock may write to it.
func AppIn(state string, t schema.Target, name string) *App {
	return &App{filepath.Join(targetDir(state, t), name)}
}

func targetDir(state string, t schema.Target) string {
	return filepath.Join(state, "cache", t.Env, t.IDC)
}

// Joined lists the apps in whose rosters the host may still be.
func Joined(state string, t schema.Target) (apps []string) {
	entries, _ := os.ReadDir(targetDir(state, t)) // what cannot be read counts as absent
	for _, e := range entries {
		_, err := os.Lstat(filepath.Join(targetDir(state, t), e.Name(), leftName))
		if errors.Is(err, fs.ErrNotExist) && schema.CheckName("app", e.Name()) == nil {
			apps = append(apps, e.Name())
		}
	}
	return apps
}

// Join comes before the app's first echo, which needs no release.
func (a *App) Join() error {
	if a.dir == "" {
		return nil
	}
	return errors.Join(os.MkdirAll(a.dir, 0o700), os.RemoveAll(filepath.Join(a.dir, leftName)))
}

// Leave notes that the roster has let the host go. The rest stays, for the day
// that the app comes back.
func (a *App) Leave() error { return a.put(leftName, nil) }

// Record returns the zero record if none was saved, and also with an error.
func (a *App) Record() (Record, error) {
	if a.dir == "" {
		return Record{}, nil
	}
	path := filepath.Join(a.dir, recordName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, nil
	} else if err != nil {
		return Record{}, err
	}
	var r Record
	if err = json.Unmarshal(text, &r); err == nil {
		err = r.validate()
	}
	if err != nil {
		return Record{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return r, nil
}

// PutRecord writes nothing if r is what the disk holds.
func (a *App) PutRecord(r Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return a.put(recordName, text)
}

// Bundle returns the encoded bundle, if it is there and its bytes have digest d.
func (a *App) Bundle(d schema.Digest) (encoded []byte, ok bool) {
	if a.dir == "" {
		return nil, false
	}
	encoded, err := os.ReadFile(filepath.Join(a.dir, string(d)))
	if err != nil || schema.DigestOf(encoded) != d {
		return nil, false
	}
	return encoded, true
}

// PutBundle writes nothing if the disk holds an intact copy.
func (a *App) PutBundle(d schema.Digest, encoded []byte) error {
	return a.put(string(d), encoded)
}

func (a *App) put(name string, content []byte) error {
	if a.dir == "" {
		return nil
	}
	return Put(filepath.Join(a.dir, name), content)
}

// KeepOnly removes the other bundles, and the temporary files of a crash.
func (a *App) KeepOnly(keep []schema.Digest) error {
	entries, err := os.ReadDir(a.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if e.Name() != recordName && !slices.Contains(keep, schema.Digest(e.Name())) {
			err = errors.Join(err, os.Remove(filepath.Join(a.dir, e.Name())))
		}
	}
	return err
}
