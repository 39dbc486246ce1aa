package proxy

import (
	"context"
	"errors"

	"google.golang.org/grpc"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

const (
	messageBytes = 1 << 20
	// A watcher that falls further behind starts over, which bounds its memory.
	maxBacklog = 500_000
)

// A watcher's backlog is guarded by the mirror's lock.
type watcher struct {
	target       schema.Target
	verdictsOnly bool
	backlog      []*api.Change
	end          context.CancelCauseFunc
}

func (w *watcher) offer(t schema.Target, c *api.Change) {
	switch {
	case t != w.target || w.verdictsOnly && c.GetKind() != api.Change_KIND_VERDICT:
	case len(w.backlog) >= maxBacklog:
		w.end(errors.New("the watcher fell too far behind"))
	default:
		w.backlog = append(w.backlog, c)
	}
}

func (s *server) Watch(req *api.WatchRequest, stream grpc.ServerStreamingServer[api.WatchResponse]) error {
	target, err := schema.ParseTarget(req.GetTarget())
	if err != nil {
		return invalid(err)
	}
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	m, w := s.mirror, &watcher{target: target, verdictsOnly: req.GetVerdictsOnly(), end: end}
	err = m.await(ctx, func() bool {
		m.watchers[w], w.backlog = true, m.targets[target].changes(w.verdictsOnly)
		return true
	})
	if err != nil {
		return fromStore(err)
	}
	defer m.read(func(map[schema.Target]State) { delete(m.watchers, w) })

	for synced := false; ; synced = true {
		m.mu.Lock()
		backlog, changed := w.backlog, m.changed
		w.backlog = nil
		m.mu.Unlock()
		if err := send(stream, backlog, synced); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fromStore(context.Cause(ctx))
		}
	}
}

// send marks the last message as synced, and sends one even for an empty state.
func send(stream grpc.ServerStreamingServer[api.WatchResponse], changes []*api.Change, synced bool) error {
	for len(changes) > 0 || !synced {
		n := 0
		for size := 0; n < len(changes) && size < messageBytes; n++ {
			size += len(changes[n].GetRecord())
		}
		synced = synced || n == len(changes)
		if err := stream.Send(&api.WatchResponse{Changes: changes[:n], Synced: synced}); err != nil {
			return err
		}
		changes = changes[n:]
	}
	return nil
}
