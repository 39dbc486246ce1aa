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
	// changes counts those to live.
	changes int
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
	r.changes++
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
			r.changes++
			delete(r.live, key)
		}
	}
}
