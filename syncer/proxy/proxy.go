// Package proxy is the door to one IDC's etcd: syncers publish through it and
// hosts echo through it. The proxies of an IDC are interchangeable.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/store"
)

// Config is what a proxy runs on.
type Config struct {
	Listener net.Listener
	Store    *store.Store
	// TLS is nil for plaintext.
	TLS *tls.Config
	Log *slog.Logger
}

type server struct {
	api.UnimplementedProxyServer
	store  *store.Store
	echoes *batcher
	log    *slog.Logger
}

// Serve answers on the listener until ctx ends, and closes it.
func Serve(ctx context.Context, cfg Config) error {
	s := &server{store: cfg.Store, echoes: newBatcher(cfg.Store), log: cfg.Log}
	srv := api.NewServer(cfg.TLS, grpc.WaitForHandlers(true))
	api.RegisterProxyServer(srv, s)

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		s.echoes.run(ctx)
		// A graceful stop would wait for streams that never end. Every caller
		// repeats what was not acknowledged.
		srv.Stop()
		return nil
	})
	g.Go(func() error {
		if err := srv.Serve(cfg.Listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			return fmt.Errorf("serve on %s: %w", cfg.Listener.Addr(), err)
		}
		return nil
	})
	return g.Wait()
}

func (s *server) Publish(ctx context.Context, req *api.PublishRequest) (*api.PublishResponse, error) {
	target, head, err := parse[schema.Head](req.GetTarget(), req.GetHead())
	if err != nil {
		return nil, err
	}
	for _, encoded := range req.GetBundles() {
		bundle, err := schema.Decode[schema.Bundle](encoded)
		if err != nil {
			return nil, invalid(err)
		}
		if bundle.App != head.App || bundle.Target != target {
			return nil, invalid(fmt.Errorf("a bundle for %s in %s came with the head of %s in %s", bundle.App, bundle.Target, head.App, target))
		}
		if err := s.store.PutBundle(ctx, target, head.App, encoded); err != nil {
			return nil, fromStore(err)
		}
	}
	if err := s.store.SwapHead(ctx, target, schema.Serial(req.GetPreviousSerial()), head); err != nil {
		return nil, fromStore(err)
	}
	if len(req.GetBundles()) > 0 {
		s.log.Info("published", "target", target, "app", head.App, "commit", head.Top().Commit.Short(), "version", head.Top().Version)
	}
	return &api.PublishResponse{}, nil
}

func (s *server) PutVerdict(ctx context.Context, req *api.PutVerdictRequest) (*api.PutVerdictResponse, error) {
	target, verdict, err := parse[schema.Verdict](req.GetTarget(), req.GetVerdict())
	if err != nil {
		return nil, err
	}
	if err := s.store.PutVerdict(ctx, target, verdict); err != nil {
		return nil, fromStore(err)
	}
	return &api.PutVerdictResponse{}, nil
}

func (s *server) Watch(req *api.WatchRequest, stream grpc.ServerStreamingServer[api.WatchResponse]) error {
	target, err := schema.ParseTarget(req.GetTarget())
	if err != nil {
		return invalid(err)
	}
	return fromStore(s.store.WatchState(stream.Context(), target, req.GetVerdictsOnly(), stream.Send))
}

func (s *server) Targets(ctx context.Context, _ *api.TargetsRequest) (*api.TargetsResponse, error) {
	targets, err := s.store.Targets(ctx)
	if err != nil {
		return nil, fromStore(err)
	}
	resp := &api.TargetsResponse{}
	for _, t := range targets {
		resp.Targets = append(resp.Targets, t.String())
	}
	return resp, nil
}

func parse[R schema.Record](target string, encoded []byte) (schema.Target, R, error) {
	t, targetErr := schema.ParseTarget(target)
	record, recordErr := schema.Decode[R](encoded)
	if err := errors.Join(targetErr, recordErr); err != nil {
		return t, record, invalid(err)
	}
	return t, record, nil
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

func fromStore(err error) error {
	code := codes.Unavailable
	var refusal rpctypes.EtcdError
	switch {
	case errors.As(err, &refusal) && refusal.Code() != codes.Unavailable:
		code = codes.Internal // a full or forbidding etcd is no reason to change proxy
	case errors.Is(err, store.ErrConflict):
		code = codes.Aborted
	case errors.Is(err, store.ErrNotFound), errors.Is(err, schema.ErrNewerFormat):
		code = codes.FailedPrecondition
	}
	return status.Error(code, err.Error())
}
