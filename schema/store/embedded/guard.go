package embedded

import (
	"bytes"
	"context"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/resound/resound/schema/store"
	"github.com/resound/resound/schema/trust"
)

// guard gives the member the rules that etcd's own users would, with none to set
// up: proxies and admins may do anything, and a host may read its own target.
func guard() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
			if !permits(ctx, req) {
				return nil, rpctypes.ErrGRPCPermissionDenied
			}
			return handler(ctx, req)
		}),
		grpc.ChainStreamInterceptor(func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			if info.FullMethod != etcdserverpb.Watch_Watch_FullMethodName && !permits(stream.Context(), nil) {
				return rpctypes.ErrGRPCPermissionDenied
			}
			return handler(srv, guardedStream{stream})
		}),
	}
}

type guardedStream struct{ grpc.ServerStream }

func (s guardedStream) RecvMsg(req any) error {
	if err := s.ServerStream.RecvMsg(req); err != nil {
		return err
	}
	if !permits(s.Context(), req) {
		return rpctypes.ErrGRPCPermissionDenied
	}
	return nil
}

func permits(ctx context.Context, req any) bool {
	id, err := trust.Caller(ctx)
	if err != nil || id.Role != trust.Host {
		return id.Role == trust.Proxy || id.Role == trust.Admin
	}
	own := func(key, end []byte) bool {
		prefix := store.Prefix(id.Target)
		// An end of one zero byte means every key from the first onwards.
		bounded := len(end) == 0 || bytes.Compare(key, end) < 0 && string(end) <= clientv3.GetPrefixRangeEnd(prefix)
		return bytes.HasPrefix(key, []byte(prefix)) && bounded
	}
	switch req := req.(type) {
	case *etcdserverpb.RangeRequest:
		return own(req.GetKey(), req.GetRangeEnd())
	case *etcdserverpb.WatchRequest:
		create := req.GetCreateRequest()
		return create == nil || own(create.GetKey(), create.GetRangeEnd())
	}
	return false
}
