package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/resound/resound/agent/internal/echo"
	"github.com/resound/resound/agent/internal/podauth"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/schema"
)

const retryFetch = time.Second

// A seat is one pod's place in one app's roster.
type seat struct {
	place
	pod podauth.Pod
	api *serve.App
	// life ends when the pod does or loses the app, and when the agent stops.
	life context.Context
	end  context.CancelFunc
	// ready is closed after the first attempt to give api a config, and done once the seat is silent.
	ready, done chan struct{}

	// The rest belongs to the seat's goroutine.
	n    *Node
	log  *slog.Logger
	feed *feed
	// Each seat has a stream of its own, whose end shows that its leaving was stored.
	echoes     *echo.Sender
	rec, saved record
	opened     map[schema.Digest]opened
	sent       schema.Echo
	cached     schema.Serial
}

// seat needs n.mu.
func (n *Node) seat(rec record, f *feed) *seat {
	s := &seat{
		place: place{n.instance(rec.Pod), rec.App}, pod: rec.Pod, api: serve.NewApp(rec.App), n: n, rec: rec,
		ready: make(chan struct{}), done: make(chan struct{}), opened: map[schema.Digest]opened{},
	}
	s.log = n.Log.With("app", s.app, "pod", s.instance)
	s.echoes = echo.New(n.Proxies, s.log)
	if s.life, s.end = context.WithCancel(n.lasting); rec.Leaving {
		s.end()
	} else {
		s.feed = n.subscribe(f)
	}
	before := n.seats[s.place]
	n.seats[s.place] = s
	n.wg.Go(func() { s.run(before) })
	return s
}

func (s *seat) run(before *seat) {
	defer close(s.done)
	var sender sync.WaitGroup
	sender.Go(func() {
		if before != nil {
			<-before.done // or its leaving could overwrite this seat's echo
		}
		s.echoes.Run(s.n.lasting)
	})
	if s.feed != nil {
		s.serve()
		s.feed.hold(s)
		s.n.release(s.feed)
	}
	if s.n.lasting.Err() == nil {
		s.rec.Leaving = true
		s.save()
		_ = s.api.Publish(serve.Config{}, serve.Origin{}) // it has no token to fail at
		s.echoes.Send(schema.Echo{App: s.app, Host: s.instance, Level: schema.Left})
		s.echoes.Close()
	}
	if sender.Wait(); s.n.lasting.Err() == nil {
		s.n.erase(seatsFolder, s.rec.ID)
		s.log.Info("pod left")
	}
	s.n.mu.Lock()
	defer s.n.mu.Unlock()
	if s.n.seats[s.place] == s {
		delete(s.n.seats, s.place)
	}
}

func (s *seat) serve() {
	defer s.end()
	ready := sync.OnceFunc(func() { close(s.ready) })
	defer ready()
	if s.rec.Running.Digest != "" && s.publish() {
		ready() // after a restart the pod need not wait for a newer bundle
	}
	for s.life.Err() == nil {
		stack, _, changed := s.feed.latest()
		wait := s.n.Poll
		if stack != nil {
			e, err := s.converge(stack)
			if errors.Is(err, errUnbound) || s.life.Err() != nil {
				return
			} else if errors.Is(err, errNoSource) {
				wait = min(wait, retryFetch)
			}
			s.keep(stack)
			s.report(stack, e)
		}
		ready()
		select {
		case <-changed:
		case <-s.api.Changed():
		case <-time.After(wait):
		case <-s.life.Done():
		}
	}
}

func (s *seat) keep(stack *schema.Stack) {
	if s.rec != s.saved || stack.Serial != s.cached {
		s.feed.hold(s, s.rec.Running.Digest, s.rec.Previous.Digest)
		s.cached = stack.Serial
		s.save()
	}
}

func (s *seat) save() {
	save(s.n, seatsFolder, s.rec.ID, s.rec)
	s.saved = s.rec
}

// report echoes e if it is news, or if the last echo is too old to count.
func (s *seat) report(stack *schema.Stack, e schema.Echo) {
	counts := e.Serial
	e.App, e.Host, e.Running = s.app, s.instance, s.rec.Running.Digest
	e.Serial, e.Lineage = s.sent.Serial, s.sent.Lineage
	if stack.Retired || e == s.sent && s.sent.Serial >= counts {
		return
	}
	if e.Reason != "" && e.Reason != s.sent.Reason {
		s.log.Warn("the pod does not run its release", "level", e.Level, "stage", e.Stage, "reason", e.Reason)
	}
	e.Serial, e.Lineage = stack.Serial, stack.Lineage
	s.sent = e
	s.echoes.Send(e)
}
