package proxy

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/store"
)

// syncPatience is how long a call waits for the mirror to catch up with etcd.
const syncPatience = 3 * time.Second

var kinds = map[store.Kind]api.Change_Kind{
	store.Heads: api.Change_KIND_HEAD, store.Echoes: api.Change_KIND_ECHO, store.Verdicts: api.Change_KIND_VERDICT,
}

// A mirror is the newest state of the IDC that this proxy has seen. Callers are
// answered from it and never from etcd, so a wiped etcd is never shown to a
// syncer, which would take it for an IDC without pins or hosts.
type mirror struct {
	disk *disk
	// saving orders the writes to disk.
	saving sync.Mutex
	// repairs counts the records that were put back into etcd.
	repairs atomic.Int64

	mu      sync.Mutex
	targets map[schema.Target]State
	// bundles are those on disk or about to be.
	bundles map[store.Key]bool
	// unsaved has yet to reach the disk; a nil record is a removal.
	unsaved  map[store.Key][]byte
	revision int64
	// listed is when the mirror last took in all of etcd, whose revisions may then have gone back.
	listed time.Time
	// broken is nil while etcd is known to hold all that the mirror does.
	broken   error
	watchers map[*watcher]bool
	// changed is closed and replaced whenever any of the above changes.
	changed chan struct{}
}

func loadMirror(d *disk) (*mirror, error) {
	m := &mirror{
		disk: d, targets: map[schema.Target]State{}, bundles: map[store.Key]bool{}, unsaved: map[store.Key][]byte{},
		broken: errors.New("etcd has not answered yet"), watchers: map[*watcher]bool{}, changed: make(chan struct{}),
	}
	var err error
	m.revision, err = d.load(func(key store.Key, record []byte) {
		if key.Kind == store.Bundles {
			m.bundles[key] = true
		} else {
			m.state(key.Target).Apply(change(key, record))
		}
	})
	return m, err
}

func change(key store.Key, record []byte) *api.Change {
	return &api.Change{Kind: kinds[key.Kind], Name: key.Name, Record: record}
}

func (m *mirror) state(t schema.Target) State {
	if _, ok := m.targets[t]; !ok {
		m.targets[t] = newState()
	}
	return m.targets[t]
}

// read holds the mirror still while look runs, which must not block or keep maps.
func (m *mirror) read(look func(map[schema.Target]State)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	look(m.targets)
}

// app returns the head, which has serial 0 if there is none, and the echoes.
func (m *mirror) app(t schema.Target, app string) (schema.Head, map[string]schema.Echo) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.targets[t].Heads[app], maps.Clone(m.targets[t].Echoes[app])
}

func (m *mirror) head(t schema.Target, app string) schema.Head {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.targets[t].Heads[app]
}

// accept takes in what etcd holds at revision, in order, and tells the watchers.
func (m *mirror) accept(entries []store.Entry, revision int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range entries {
		if len(e.Record) == 0 {
			e.Record = nil
		}
		c := change(e.Key, e.Record)
		m.state(e.Target).Apply(c)
		m.unsaved[e.Key] = e.Record
		for w := range m.watchers {
			w.offer(e.Target, c)
		}
	}
	m.revision = revision
	m.announce()
}

// setBroken ends every watch if err is not nil. It reports whether it is news.
func (m *mirror) setBroken(err error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	news := (m.broken == nil) != (err == nil) || err != nil && err.Error() != m.broken.Error()
	if m.broken = err; err == nil {
		m.listed = time.Now()
	} else {
		for w := range m.watchers {
			w.end(err)
		}
	}
	m.announce()
	return news
}

func (m *mirror) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// await returns once etcd has caught up and done, which runs under the lock,
// is satisfied.
func (m *mirror) await(ctx context.Context, done func() bool) error {
	var patience <-chan time.Time
	for {
		m.mu.Lock()
		broken, changed := m.broken, m.changed
		ok := broken == nil && done()
		m.mu.Unlock()
		if ok {
			return nil
		}
		if patience == nil {
			patience = time.After(syncPatience)
		}
		select {
		case <-changed:
		case <-patience:
			if broken == nil {
				broken = errors.New("etcd is slow to show a write")
			}
			return broken
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ready comes before every write: what etcd has lost goes back first.
func (m *mirror) ready(ctx context.Context) error { return m.await(ctx, func() bool { return true }) }

// keepBundle stores a copy of a bundle, or drops it for nil.
func (m *mirror) keepBundle(key store.Key, encoded []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsaved[key] = encoded
	if m.bundles[key] = true; encoded == nil {
		delete(m.bundles, key)
	}
	m.announce()
}

// bundle returns the copy of a bundle, or nil if there is no sound one.
func (m *mirror) bundle(key store.Key) []byte {
	// Holding this, a bundle is either still unsaved or already on disk.
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	encoded, unsaved := m.unsaved[key]
	m.mu.Unlock()
	if !unsaved {
		encoded = m.disk.bundle(key)
	}
	if _, digest := key.Split(); schema.DigestOf(encoded) != schema.Digest(digest) {
		return nil
	}
	return encoded
}

// save brings the disk up to date.
func (m *mirror) save() error {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	records, revision := m.unsaved, m.revision
	m.unsaved = map[store.Key][]byte{}
	m.mu.Unlock()
	if len(records) == 0 {
		return nil
	}
	err := m.disk.save(records, revision)
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		maps.Copy(records, m.unsaved)
		m.unsaved = records
	}
	return err
}
