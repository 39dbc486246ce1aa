package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"

	"github.com/resound/resound/schema"
)

const pageKeys = 1000

var errPoll = errors.New("time to read again")

// WatchStack calls visit with the app's stack, or nil while etcd has none: at
// once, on every change, and after every poll. It returns when it can no longer
// tell; the caller then calls it again. A stack that cannot be decoded is an
// error too.
func (s *Store) WatchStack(ctx context.Context, t schema.Target, app string, poll time.Duration, visit func(*schema.Stack)) error {
	key := Key{t, Stacks, app}.String()
	deliver := func(kvs []*mvccpb.KeyValue) error {
		if len(kvs) == 0 || len(kvs[len(kvs)-1].Value) == 0 {
			visit(nil)
			return nil
		}
		stack, err := schema.Decode[schema.Stack](kvs[len(kvs)-1].Value)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		visit(&stack)
		return nil
	}
	for {
		resp, err := s.get(ctx, key)
		if err == nil {
			err = deliver(resp.Kvs)
		}
		if err == nil {
			untilPoll, cancel := context.WithTimeoutCause(ctx, poll, errPoll)
			err = s.watch(untilPoll, key, key+"\x00", resp.Header.Revision, deliver)
			cancel()
		}
		if !errors.Is(err, errPoll) {
			return fmt.Errorf("watch %s: %w", app, err)
		}
	}
}

// An Entry is one key's state.
type Entry struct {
	Key
	// Record is empty if the key is gone, and always for a bundle.
	Record []byte
	// Revision is when it was written; 0 if it is gone.
	Revision int64
}

// WatchAll calls listed with all of Resound's keys, and then changed with every
// change to them. Each is also given etcd's revision. It returns when it can no
// longer vouch for what it has said.
func (s *Store) WatchAll(ctx context.Context, listed, changed func(entries []Entry, revision int64) error) error {
	all, revision, err := s.listAll(ctx)
	if err == nil {
		err = listed(all, revision)
	}
	if err != nil {
		return err
	}
	return s.watch(ctx, top, clientv3.GetPrefixRangeEnd(top), revision, func(kvs []*mvccpb.KeyValue) error {
		return changed(entries(kvs), kvs[len(kvs)-1].ModRevision)
	})
}

// listAll lists the keys first, so that it can leave out the bundles' values.
func (s *Store) listAll(ctx context.Context) (all []Entry, revision int64, err error) {
	list := func(prefix string, opts ...clientv3.OpOption) (found []Entry, err error) {
		opts = append(opts, clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)), clientv3.WithLimit(pageKeys))
		for next := prefix; ; {
			resp, err := s.get(ctx, next, append(opts, clientv3.WithRev(revision))...)
			if err != nil {
				return nil, err
			}
			revision, found = cmp.Or(revision, resp.Header.Revision), append(found, entries(resp.Kvs)...)
			if !resp.More {
				return found, nil
			}
			next = string(resp.Kvs[len(resp.Kvs)-1].Key) + "\x00"
		}
	}
	keys, err := list(top, clientv3.WithKeysOnly())
	read := map[Key]bool{}
	for _, e := range keys {
		switch folder := (Key{Target: e.Target, Kind: e.Kind}); {
		case e.Kind == Bundles:
			all = append(all, e)
		case !read[folder]:
			records, err := list(folder.String())
			if err != nil {
				return nil, 0, err
			}
			all, read[folder] = append(all, records...), true
		}
	}
	return all, revision, err
}

func entries(kvs []*mvccpb.KeyValue) []Entry {
	found := make([]Entry, 0, len(kvs))
	for _, kv := range kvs {
		key, ok := ParseKey(string(kv.Key))
		if !ok {
			continue
		}
		e := Entry{Key: key}
		if kv.Version > 0 {
			e.Revision = kv.ModRevision
		}
		if key.Kind != Bundles {
			e.Record = kv.Value
		}
		found = append(found, e)
	}
	return found
}

// watch delivers the changes to [from, to) after revision, until it fails.
func (s *Store) watch(ctx context.Context, from, to string, revision int64, deliver func([]*mvccpb.KeyValue) error) error {
	// Without a leader required, a watch stays on a member that is cut off.
	ctx, end := context.WithCancelCause(clientv3.WithRequireLeader(ctx))
	defer end(nil)
	// The client would resume in silence, though the etcd that it finds again may
	// have been wiped or restored. A client inside etcd's process has no link.
	if conn := s.etcd.ActiveConnection(); conn != nil {
		go func() {
			if conn.WaitForStateChange(ctx, connectivity.Ready) {
				end(s.silent())
			}
		}()
	}
	for resp := range s.etcd.Watch(ctx, from, clientv3.WithRange(to), clientv3.WithRev(revision+1)) {
		if err := resp.Err(); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		kvs := make([]*mvccpb.KeyValue, len(resp.Events))
		for i, e := range resp.Events {
			kvs[i] = e.Kv
		}
		if len(kvs) == 0 {
			continue
		}
		if err := deliver(kvs); err != nil {
			return err
		}
	}
	return cmp.Or(context.Cause(ctx), errors.New("etcd closed the watch"))
}

func (s *Store) get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var refusal string
	resp, err := s.etcd.Get(context.WithValue(ctx, refusalKey{}, &refusal), key, opts...)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w%s", s.silent(), refusal)
	}
	return resp, err
}

func (s *Store) silent() error {
	return fmt.Errorf("no answer from etcd at %s", strings.Join(s.etcd.Endpoints(), ", "))
}
