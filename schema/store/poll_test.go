package store_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/etcdtest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/store"
)

// A spy counts the watches that a client opens, and may replace the first.
type spy struct {
	clientv3.Watcher
	opened atomic.Int64
	first  clientv3.WatchChan
}

func (s *spy) Watch(ctx context.Context, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	if s.opened.Add(1) == 1 && s.first != nil {
		return s.first
	}
	return s.Watcher.Watch(ctx, key, opts...)
}

func spyOn(etcd *etcdtest.Server, first clientv3.WatchChan) (*spy, *store.Store) {
	client := etcd.Client()
	s := &spy{Watcher: client.Watcher, first: first}
	client.Watcher = s
	return s, store.Over(client)
}

func (s *spy) awaitOpened(t *testing.T, want int64) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if n := s.opened.Load(); n != want {
			return fmt.Errorf("%d watches were opened, want %d", n, want)
		}
		return nil
	})
}

func TestPollsKeepASoundWatch(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.New(t)
	publish(t, etcd.Store(), 1)
	spy, st := spyOn(etcd, nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	polls := 0
	err := st.WatchStack(ctx, target, "orders", time.Millisecond, func(*schema.Stack) {
		if polls++; polls == 10 {
			stop()
		}
	})
	if n := spy.opened.Load(); polls < 10 || n != 1 {
		t.Errorf("%d polls opened %d watches: %v", polls, n, err)
	}
}

func TestAPollReplacesAWatchThatMissedAWrite(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.New(t)
	publish(t, etcd.Store(), 1)
	spy, st := spyOn(etcd, make(clientv3.WatchChan))
	w := watch(t, st, 10*time.Millisecond)
	w.sees(1)
	publish(t, etcd.Store(), 2)
	w.sees(2)
	spy.awaitOpened(t, 2)
}

func TestACompactedWatchIsNoOutage(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.New(t)
	publish(t, etcd.Store(), 1)
	compacted := make(chan clientv3.WatchResponse, 1)
	compacted <- clientv3.WatchResponse{CompactRevision: 1}
	_, st := spyOn(etcd, compacted)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reads := 0
	err := st.WatchStack(ctx, target, "orders", time.Hour, func(*schema.Stack) {
		if reads++; reads == 2 {
			stop()
		}
	})
	if reads < 2 {
		t.Errorf("the stack was not read again: %v", err)
	}
}
