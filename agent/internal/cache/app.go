package cache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/resound/resound/schema"
)

const recordName = "record"

// A Record is what an agent must remember about an app across restarts.
type Record struct {
	// Stack has the highest serial seen, which no later stack may fall below.
	Stack *schema.Stack `json:"stack,omitempty"`
	// Running is the release whose files were last read back.
	Running  schema.Release `json:"running,omitzero"`
	Repaired time.Time      `json:"repaired,omitzero"`
}

func (r Record) validate() error {
	if r.Stack == nil {
		return errors.New("no stack")
	}
	if r.Running.Digest != "" {
		return errors.Join(r.Stack.Validate(), r.Running.Digest.Validate())
	}
	return r.Stack.Validate()
}

// App is one app's part of the cache. One goroutine uses it.
type App struct{ dir string }

// App returns the part of the app with this name, which must be valid.
func (c *Cache) App(name string) *App { return &App{filepath.Join(c.dir, name)} }

// Record returns the zero record if none was saved, and also with an error.
func (a *App) Record() (Record, error) {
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
	return put(filepath.Join(a.dir, recordName), text)
}

// Bundle returns the encoded bundle, if it is there and its bytes have digest d.
func (a *App) Bundle(d schema.Digest) (encoded []byte, ok bool) {
	encoded, err := os.ReadFile(filepath.Join(a.dir, string(d)))
	if err != nil || schema.DigestOf(encoded) != d {
		return nil, false
	}
	return encoded, true
}

// PutBundle writes nothing if the disk holds an intact copy.
func (a *App) PutBundle(d schema.Digest, encoded []byte) error {
	return put(filepath.Join(a.dir, string(d)), encoded)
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
