// Package etcdtest gives a test a real etcd on loopback that it can stop, start
// and wipe.
package etcdtest

import (
	"os"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema/store"
	"github.com/resound/resound/schema/store/embedded"
	"github.com/resound/resound/schema/trust"
)

// Server keeps its address across restarts.
type Server struct {
	t         testing.TB
	dir, addr string
	etcd      *embedded.Etcd
}

// New starts a server that stops with the test.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, dir: filepath.Join(t.TempDir(), "etcd"), addr: testkit.FreeAddr(t)}
	s.Start()
	t.Cleanup(s.Stop)
	return s
}

// URL is the client endpoint.
func (s *Server) URL() string { return "http://" + s.addr }

// Start brings a stopped server back.
func (s *Server) Start() {
	s.t.Helper()
	var err error
	s.etcd, err = embedded.Start(s.t.Context(), s.dir, s.addr, trust.Files{Insecure: true})
	testkit.Must(s.t, err)
}

// Stop keeps the data.
func (s *Server) Stop() {
	if s.etcd != nil {
		s.etcd.Close()
		s.etcd = nil
	}
}

// Wipe restarts the server with an empty data folder.
func (s *Server) Wipe() {
	s.t.Helper()
	s.Stop()
	testkit.Must(s.t, os.RemoveAll(s.dir))
	s.Start()
}

// Store returns a connection that closes with the test.
func (s *Server) Store() *store.Store {
	s.t.Helper()
	st, err := store.Open([]string{s.URL()}, nil)
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _ = st.Close() })
	return st
}

// Client is for edits by hand.
func (s *Server) Client() *clientv3.Client {
	s.t.Helper()
	c, err := clientv3.New(clientv3.Config{Endpoints: []string{s.URL()}, Logger: zap.NewNop()})
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _ = c.Close() })
	return c
}
