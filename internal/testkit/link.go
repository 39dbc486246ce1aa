package testkit

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Link relays TCP on loopback, and can go silent as a cut line does: nothing
// is refused or closed, and nothing arrives.
type Link struct {
	// Addr leads to the address that the link was made for.
	Addr string

	mu       sync.Mutex
	mended   *sync.Cond
	cut      bool
	attempts int
	open     map[net.Conn]bool
	// tapes has what each connection was sent; nil unless recording.
	tapes map[net.Conn][]byte
}

// NewLink lasts until the test ends.
func NewLink(t testing.TB, to string) *Link {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	l := &Link{Addr: listener.Addr().String(), open: map[net.Conn]bool{}}
	l.mended = sync.NewCond(&l.mu)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(t, near, to)
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		l.Mend()
		l.locked(func() {
			for conn := range l.open {
				_ = conn.Close()
			}
		})
	})
	return l
}

func (l *Link) relay(t testing.TB, near net.Conn, to string) {
	defer near.Close()
	l.locked(func() { l.attempts, l.open[near] = l.attempts+1, true })
	defer l.locked(func() { delete(l.open, near) })
	far, err := new(net.Dialer).DialContext(t.Context(), "tcp", to)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(gated{l, far}, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(gated{l, near}, far)
}

type gated struct {
	link *Link
	to   net.Conn
}

func (g gated) Write(b []byte) (int, error) {
	g.link.locked(func() {
		for g.link.cut {
			g.link.mended.Wait()
		}
		if g.link.tapes != nil {
			g.link.tapes[g.to] = append(g.link.tapes[g.to], b...)
		}
	})
	return g.to.Write(b)
}

func (l *Link) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

// Cut holds back everything until Mend.
func (l *Link) Cut() { l.locked(func() { l.cut = true }) }

// Mend delivers what was held back, late.
func (l *Link) Mend() {
	l.locked(func() { l.cut = false })
	l.mended.Broadcast()
}

// Attempts counts the connections made so far.
func (l *Link) Attempts() (n int) {
	l.locked(func() { n = l.attempts })
	return n
}

// Open counts the connections that last.
func (l *Link) Open() (n int) {
	l.locked(func() { n = len(l.open) })
	return n
}

// Record keeps all traffic from now on, for Recorded.
func (l *Link) Record() { l.locked(func() { l.tapes = map[net.Conn][]byte{} }) }

// Recorded returns each direction of each connection in one piece.
func (l *Link) Recorded() (all []byte) {
	l.locked(func() {
		for _, tape := range l.tapes {
			all = append(all, tape...)
		}
	})
	return all
}
