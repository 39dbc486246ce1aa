package serve

import (
	"context"
	"fmt"
	"net"

	"google.golang.org/grpc/status"

	"github.com/resound/resound/schema/audit"
)

// Past this many readers of one version, further addresses are not told apart.
const maxReaders = 4096

// recordRead must come before anything of v is sent. A reader gets one line for
// each version, however often it polls.
func (h *Hub) recordRead(ctx context.Context, v view) {
	if h.Audit == nil || !v.Secret {
		return
	}
	c := ctx.Value(callerKey{}).(caller)
	address, _, _ := net.SplitHostPort(c.from) // the socket has none
	if v.app.firstRead(v, address) {
		h.Audit.Record(audit.Event{Event: audit.Read, Who: v.who, From: c.from, App: v.app.name, Version: v.Version, Call: c.call})
	}
}

func (a *App) firstRead(v view, address string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.readers) >= maxReaders {
		address = ""
	}
	// The version is in the key because v may have been overtaken by now.
	key := string(v.Version) + " " + v.who + " " + address
	known := a.readers[key]
	a.readers[key] = true
	return !known
}

func (h *Hub) recordRefusal(c caller, who, app string, why error) {
	if h.Audit != nil {
		h.Audit.Record(audit.Event{
			Event: audit.Refused, Who: who, From: c.from, App: fmt.Sprintf("%.80s", app), Call: c.call, Reason: status.Convert(why).Message(),
		})
	}
}
