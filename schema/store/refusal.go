package store

import (
	"context"
	"regexp"
	"strings"

	"google.golang.org/grpc"
)

// refusalKey leads from a call's context to a *string, which gets the end of its
// error message.
type refusalKey struct{}

// The rest of gRPC's text has ports and times, which would make each attempt's
// error a new one to log.
var handshakeFault = regexp.MustCompile(`tls: (.*x509: )?[^:"\\(]+`)

// noteRefusals keeps why a handshake failed. The etcd client reports only that
// the call's time ran out, as if etcd were down.
func noteRefusals(overTLS bool) grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		err := invoke(ctx, method, req, reply, conn, opts...)
		refusal, wanted := ctx.Value(refusalKey{}).(*string)
		if err == nil || !wanted || !overTLS {
			return err
		}
		if fault := handshakeFault.FindString(err.Error()); fault != "" {
			*refusal = ": " + strings.TrimSpace(fault)
		} else if strings.Contains(err.Error(), "broken pipe") || strings.Contains(err.Error(), "connection reset") {
			*refusal = ": it hung up, as it does on a certificate that has expired or is another CA's"
		}
		return err
	})
}
