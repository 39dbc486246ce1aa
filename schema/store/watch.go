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

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

const (
	pageKeys = 1000
	// How soon a proxy tells its watchers that etcd is gone.
	stateProbeEvery = 2 * time.Second
)

// WatchStack calls visit with the app's stack, or nil while etcd has none: at
// once, on every change, and after every poll. It returns when it can no longer
// tell; the caller then calls it again. A stack that cannot be decoded is an
// error too.
func (s *Store) WatchStack(ctx context.Context, t schema.Target, app string, poll time.Duration, visit func(*schema.Stack)) error {
	key := stackKey(t, app)
	deliver := func(kvs []*mvccpb.KeyValue, _ bool) error {
		if len(kvs) == 0 || len(kvs[len(kvs)-1].Value) == 0 {
			visit(nil)
			return nil
		}
		stack, err := schema.Decode[schema.Stack](kvs[len(kvs)-1].Value)
		if err == nil {
			visit(&stack)
		}
		return err
	}
	// Each poll is a fresh read and a fresh watch, which also mends a watch that
	// waits for a revision that a restored etcd has yet to reach.
	for {
		if err := s.follow(ctx, key, key+"\x00", poll, deliver, func(int64) (bool, error) { return false, nil }); err != nil {
			return fmt.Errorf("watch %s: %w", app, err)
		}
	}
}

// WatchState sends a target's heads, echoes and verdicts, then every change to
// them. It returns when it can no longer vouch for what it sent.
func (s *Store) WatchState(ctx context.Context, t schema.Target, verdictsOnly bool, send func(*api.WatchResponse) error) error {
	prefix := statePrefix(t)
	if verdictsOnly {
		prefix = stateKey(t, api.Change_KIND_VERDICT, "")
	}
	deliver := func(kvs []*mvccpb.KeyValue, synced bool) error {
		resp := &api.WatchResponse{Synced: synced}
		for _, kv := range kvs {
			for kind := range folders {
				if name, ok := strings.CutPrefix(string(kv.Key), stateKey(t, kind, "")); ok {
					resp.Changes = append(resp.Changes, &api.Change{Kind: kind, Name: name, Record: kv.Value})
				}
			}
		}
		return send(resp)
	}
	// A watch says nothing when etcd dies or goes back in time, so ask.
	var newest int64
	probe := func(watched int64) (bool, error) {
		resp, err := s.get(ctx, prefix, clientv3.WithCountOnly())
		if err != nil {
			return false, err
		}
		if resp.Header.Revision < max(newest, watched) {
			return false, errors.New("etcd was wiped or restored")
		}
		newest = resp.Header.Revision
		return true, nil
	}
	err := s.follow(ctx, prefix, clientv3.GetPrefixRangeEnd(prefix), stateProbeEvery, deliver, probe)
	return fmt.Errorf("watch %s: %w", t, err)
}

// follow lists the keys in [from, to), then delivers their changes; a removed
// key has an empty value. At every tick, carryOn is given the last revision
// delivered and decides whether to go on.
func (s *Store) follow(ctx context.Context, from, to string, tick time.Duration,
	deliver func(kvs []*mvccpb.KeyValue, synced bool) error, carryOn func(revision int64) (bool, error),
) error {
	var revision int64
	for next, more := from, true; more; {
		resp, err := s.get(ctx, next, clientv3.WithRange(to), clientv3.WithRev(revision), clientv3.WithLimit(pageKeys))
		if err != nil {
			return err
		}
		revision = cmp.Or(revision, resp.Header.Revision)
		if more = resp.More; more {
			next = string(resp.Kvs[len(resp.Kvs)-1].Key) + "\x00"
		}
		if err := deliver(resp.Kvs, !more); err != nil {
			return err
		}
	}

	// Without a leader required, a watch stays on a member that is cut off.
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	// Watch blocks until etcd accepts it.
	patience := time.AfterFunc(callTimeout, cancel)
	events := s.etcd.Watch(ctx, from, clientv3.WithRange(to), clientv3.WithRev(revision+1))
	patience.Stop()

	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case resp, open := <-events:
			if err := resp.Err(); err != nil || !open {
				return cmp.Or(err, ctx.Err(), errors.New("etcd closed the watch"))
			}
			kvs := make([]*mvccpb.KeyValue, len(resp.Events))
			for i, e := range resp.Events {
				kvs[i], revision = e.Kv, e.Kv.ModRevision
			}
			if len(kvs) == 0 {
				continue
			}
			if err := deliver(kvs, true); err != nil {
				return err
			}
		case <-ticker.C:
			if ok, err := carryOn(revision); !ok {
				return err
			}
		}
	}
}

func (s *Store) get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, err := s.etcd.Get(ctx, key, opts...)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("no answer from etcd at %s", strings.Join(s.etcd.Endpoints(), ", "))
	}
	return resp, err
}
