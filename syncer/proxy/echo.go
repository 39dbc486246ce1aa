package proxy

import (
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/store"
)

type echoes = map[store.EchoKey]schema.Echo

func (s *server) Echo(stream grpc.ClientStreamingServer[api.EchoRequest, api.EchoResponse]) error {
	for {
		req, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return stream.SendAndClose(&api.EchoResponse{})
		} else if err != nil {
			return err
		}
		received := echoes{}
		for _, encoded := range req.GetEchoes() {
			target, echo, err := parse[schema.Echo](req.GetTarget(), encoded)
			if err != nil {
				return err
			}
			echo.At = time.Now().UTC()
			received[store.EchoKey{Target: target, App: echo.App, Host: echo.Host}] = echo
		}
		if err := s.echoes.put(stream.Context(), received); err != nil {
			return fromStore(err)
		}
	}
}

// A batcher writes the echoes that arrive during one write to etcd in the next.
// A lone echo waits for nothing, and a storm of them costs few transactions.
type batcher struct {
	store *store.Store
	wake  chan struct{}

	mu   sync.Mutex
	next *batch
}

type batch struct {
	echoes  echoes
	written chan struct{}
	err     error
}

func newBatch() *batch { return &batch{echoes: echoes{}, written: make(chan struct{})} }

func newBatcher(st *store.Store) *batcher {
	return &batcher{store: st, wake: make(chan struct{}, 1), next: newBatch()}
}

// put returns once the echoes are in etcd.
func (b *batcher) put(ctx context.Context, received echoes) error {
	b.mu.Lock()
	joined := b.next
	maps.Copy(joined.echoes, received)
	b.mu.Unlock()
	select {
	case b.wake <- struct{}{}:
	default:
	}
	select {
	case <-joined.written:
		return joined.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *batcher) run(ctx context.Context) {
	for {
		select {
		case <-b.wake:
		case <-ctx.Done():
			return
		}
		b.mu.Lock()
		full := b.next
		b.next = newBatch()
		b.mu.Unlock()
		full.err = b.store.PutEchoes(ctx, full.echoes)
		close(full.written)
	}
}
