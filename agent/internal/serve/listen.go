package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/schema/api"
)

// ErrLongPath means that a socket's path is past the kernel's limit. An agent
// that was given no --socket can warn, and go on without one.
var ErrLongPath = errors.New("the path is too long for a socket; give a shorter --socket")

// ListenSocket opens the Unix socket at path, or the default one in the state
// folder if path is empty. Every user may connect, because access goes by uid.
// For that an agent that is root lets others pass through its state folder, though
// not list it, so what is kept there must be private by itself.
func ListenSocket(ctx context.Context, path, state string) (net.Listener, error) {
	if path == "" {
		path = filepath.Join(state, api.SocketName)
		if os.Geteuid() == 0 {
			if err := os.Chmod(state, 0o711); err != nil {
				return nil, err
			}
		}
	}
	if len(path) >= len(syscall.RawSockaddrUnix{}.Path) {
		return nil, fmt.Errorf("%s: %w", path, ErrLongPath)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	removeAbandoned(ctx, path)
	l, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// removeAbandoned clears away the socket of an agent that was killed, and nothing else.
func removeAbandoned(ctx context.Context, path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // if it stays, listening says so
	}
}

// Serve answers gRPC and HTTP on each listener, Unix or TCP, until ctx ends. It
// then closes them and returns nil. Paths that are neither in /v1/ nor Spring's go to other,
// with no check of the caller; it is for health and metrics, and may be nil.
func (h *Hub) Serve(ctx context.Context, other http.Handler, listeners ...net.Listener) error {
	rpc, routes := h.grpcServer(), h.routes(other)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r = identifyRequest(r); r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
				rpc.ServeHTTP(w, r)
			} else {
				routes.ServeHTTP(w, r)
			}
		}),
		ConnContext:       identifyConn,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		// A watcher that has vanished would otherwise owe its report for ever.
		HTTP2:    &http.HTTP2Config{SendPingTimeout: 20 * time.Second},
		ErrorLog: slog.NewLogLogger(h.log.Handler(), slog.LevelWarn),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)

	group, ctx := errgroup.WithContext(ctx)
	for _, l := range listeners {
		group.Go(func() error {
			if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("serve apps on %s: %w", l.Addr(), err)
			}
			return nil
		})
	}
	<-ctx.Done()
	_ = server.Close() // its error is that of a listener, which is done with
	rpc.Stop()
	return group.Wait()
}
