// Package etcdtest gives a test a real etcd on loopback that it can stop, start
// and wipe.
package etcdtest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/store"
	"github.com/resound/resound/schema/store/embedded"
	"github.com/resound/resound/schema/trust"
)

// Server keeps its address across restarts.
type Server struct {
	t         testing.TB
	dir, addr string
	etcd      *embedded.Etcd
	client    *clientv3.Client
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

// Snapshot returns a function that puts the data back as it is now. Both restart
// the server.
func (s *Server) Snapshot() (restore func()) {
	s.t.Helper()
	saved := os.DirFS(s.dir)
	backup := s.t.TempDir()
	s.Stop()
	testkit.Must(s.t, os.CopyFS(backup, saved))
	s.Start()
	return func() {
		s.t.Helper()
		s.Stop()
		testkit.Must(s.t, errors.Join(os.RemoveAll(s.dir), os.CopyFS(s.dir, os.DirFS(backup))))
		s.Start()
	}
}

// Store returns a connection that closes with the test.
func (s *Server) Store() *store.Store {
	s.t.Helper()
	st, err := store.Open([]string{s.URL()}, nil, store.Login{})
	testkit.Must(s.t, err)
	s.t.Cleanup(func() { _ = st.Close() })
	return st
}

// Echo returns the stored echo, or the zero one.
func (s *Server) Echo(t schema.Target, app, host string) (schema.Echo, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
	defer cancel()
	resp, err := s.Client().Get(ctx, "/resound/v1/"+t.String()+"/echoes/"+app+"/"+host)
	if err != nil || len(resp.Kvs) == 0 {
		return schema.Echo{}, err
	}
	return schema.Decode[schema.Echo](resp.Kvs[0].Value)
}

// Client is for edits by hand.
func (s *Server) Client() *clientv3.Client {
	s.t.Helper()
	if s.client == nil {
		var err error
		s.client, err = clientv3.New(clientv3.Config{Endpoints: []string{s.URL()}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{api.Reconnect()}})
		testkit.Must(s.t, err)
		s.t.Cleanup(func() { _ = s.client.Close() })
	}
	return s.client
}
