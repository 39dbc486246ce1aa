package serve

import (
	"context"
	"crypto/subtle"
	"net"
	"net/http"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A caller is known by its uid on the socket, and by its token on TCP.
type caller struct {
	onSocket bool
	// uid is negative if the kernel did not say.
	uid   int
	token string
}

type callerKey struct{}

func identifyConn(ctx context.Context, conn net.Conn) context.Context {
	c := caller{uid: -1}
	if unix, ok := conn.(*net.UnixConn); ok {
		c.onSocket = true
		if raw, err := unix.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { c.uid = peerUID(int(fd)) }) // on failure uid stays unknown
		}
	}
	return context.WithValue(ctx, callerKey{}, c)
}

func identifyRequest(r *http.Request) *http.Request {
	c := r.Context().Value(callerKey{}).(caller)
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		c.token = strings.TrimSpace(token)
	}
	return r.WithContext(context.WithValue(r.Context(), callerKey{}, c))
}

func (c caller) holds(g grant) bool {
	if c.onSocket {
		return c.uid == 0 || c.uid == g.uid
	}
	return g.token != "" && subtle.ConstantTimeCompare([]byte(c.token), []byte(g.token)) == 1
}

// refusal is the same whether or not the app exists.
func (c caller) refusal() error {
	if c.onSocket {
		return status.Errorf(codes.PermissionDenied, "uid %d owns no such app on this host; set owner in its app.hcl", c.uid)
	}
	return status.Error(codes.Unauthenticated, "send the content of <root>/<app>/.token as a bearer token")
}

// A view is an app as one caller may see it at one moment.
type view struct {
	state
	app *App
	// outdated is closed when there is something newer to see.
	outdated <-chan struct{}
}

// open is the one way to an app, for every route. Its errors are gRPC statuses.
func (h *Hub) open(ctx context.Context, name string) (view, error) {
	c := ctx.Value(callerKey{}).(caller)
	h.mu.Lock()
	app := h.apps[name]
	h.mu.Unlock()
	if app == nil {
		if c.holds(grant{uid: os.Geteuid()}) {
			return view{}, status.Errorf(codes.NotFound, "the agent does not follow %.80q; add it to the agent's --app", name)
		}
		return view{}, c.refusal()
	}
	s, next := app.current()
	switch {
	case s.Version == "":
		// Only the config says who the owner is, so nobody can be turned away yet.
		return view{}, status.Errorf(codes.Unavailable, "unavailable: this host has no config for %s yet", name)
	case !c.holds(s.grant):
		return view{}, c.refusal()
	}
	return view{s, app, next}, nil
}
