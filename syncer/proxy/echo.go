package proxy

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/store"
)

// A roster knows which hosts are connected to this proxy, and what they last said.
type roster struct {
	id      string
	batcher *batcher

	// mu also orders writes, so that no sweep overwrites a newer echo.
	mu   sync.Mutex
	live map[store.Key]liveEcho
	// missing are the echoes, by their time, whose hosts this sweep did not find
	// connected, and missed those of the sweep before.
	missing, missed map[store.Key]time.Time
}

type liveEcho struct {
	schema.Echo
	stream *echoStream
}

type echoStream struct{ keys map[store.Key]bool }

func (s *server) Echo(stream grpc.ClientStreamingServer[api.EchoRequest, api.EchoResponse]) error {
	conn := &echoStream{keys: map[store.Key]bool{}}
	defer s.roster.hangUp(conn)
	for {
		req, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return stream.SendAndClose(&api.EchoResponse{})
		} else if err != nil {
			return err
		}
		received := map[store.Key]schema.Echo{}
		for _, encoded := range req.GetEchoes() {
			target, echo, err := parse[schema.Echo](req.GetTarget(), encoded)
			if err == nil {
				err = s.admitEcho(stream.Context(), target, echo)
			}
			if err != nil {
				return err
			}
			received[store.EchoKey(target, echo.App, echo.Host)] = echo
		}
		if err = s.mirror.ready(stream.Context()); err == nil {
			err = s.roster.hear(stream.Context(), conn, received).wait(stream.Context())
		}
		if err != nil {
			return fromStore(err)
		}
	}
}

func (r *roster) hear(ctx context.Context, conn *echoStream, echoes map[store.Key]schema.Echo) *batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		clear(echoes) // the host has given up this stream, and may have said more on the next
	}
	now := time.Now().UTC()
	for key, e := range echoes {
		e.At, e.Via, e.Gone = now, r.id, time.Time{}
		echoes[key], r.live[key], conn.keys[key] = e, liveEcho{e, conn}, true
	}
	return r.batcher.add(echoes)
}

func (r *roster) hangUp(conn *echoStream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range conn.keys {
		if r.live[key].stream == conn {
			delete(r.live, key)
		}
	}
}

// sweep marks the hosts that were this proxy's and are gone. It also says again
// what a connected host said, where another proxy wrote over it with older news,
// as one that was frozen does when it thaws.
func (s *server) sweep(ctx context.Context) error {
	if s.mirror.ready(ctx) != nil {
		return nil //nolint:nilerr // the keeper has said why
	}
	r, now := s.roster, time.Now().UTC()
	writes := map[store.Key]schema.Echo{}
	r.mu.Lock()
	r.missed, r.missing = r.missing, map[store.Key]time.Time{}
	s.mirror.read(func(targets map[schema.Target]State) {
		for key, said := range r.live {
			stored := targets[key.Target].Echoes[said.App][said.Host]
			if now.Sub(said.At) > settle && (stored.At.Before(said.At) || !stored.Gone.IsZero()) {
				writes[key] = said.Echo
			}
		}
		for t, state := range targets {
			for app, echoes := range state.Echoes {
				r.markGone(writes, t, app, echoes, now)
			}
		}
	})
	b := r.batcher.add(writes)
	r.mu.Unlock()
	return b.wait(ctx)
}

// settle is long enough for a write to reach the mirror.
const settle = time.Second

func (r *roster) markGone(writes map[store.Key]schema.Echo, t schema.Target, app string, echoes map[string]schema.Echo, now time.Time) {
	for host, e := range echoes {
		if e.Via != r.id || !e.Gone.IsZero() || e.Level == schema.Left {
			continue
		}
		key := store.EchoKey(t, app, host)
		if _, live := r.live[key]; live {
			continue
		}
		// The mirror may still lack the host's last words, so look twice.
		if r.missed[key].Equal(e.At) {
			e.Gone = now
			writes[key] = e
		} else {
			r.missing[key] = e.At
		}
	}
}
