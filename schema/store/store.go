// Package store is the layout of Resound's records in etcd. Under
// /resound/v1/ENV/IDC/ it holds:
//
//	apps/APP/stack              what agents watch
//	bundles/APP/DIGEST/NNNN     a bundle, in chunks
//	state/heads/APP             the stack again, with the planner's memory
//	state/echoes/APP/HOST
//	state/verdicts/COMMIT
package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

var (
	// ErrNotFound means that etcd answered, and does not hold the record.
	ErrNotFound = errors.New("not in etcd")
	// ErrConflict means that someone else changed the head first.
	ErrConflict = errors.New("the head has changed")
)

// The etcd client waits for a connection without end, so every call gets this
// deadline.
const callTimeout = 5 * time.Second

// A Store is a connection to one IDC's etcd.
type Store struct{ etcd *clientv3.Client }

// Open returns at once; etcd need not be up. A nil config is plaintext.
func Open(endpoints []string, config *tls.Config) (*Store, error) {
	for _, e := range endpoints {
		// The client lets the scheme overrule its TLS settings.
		if config != nil && strings.HasPrefix(e, "http://") {
			return nil, fmt.Errorf("etcd endpoint %s is plaintext; use https://, or --insecure", e)
		}
		if config == nil && strings.HasPrefix(e, "https://") {
			return nil, fmt.Errorf("etcd endpoint %s needs --tls-ca, --tls-cert and --tls-key", e)
		}
	}
	etcd, err := clientv3.New(clientv3.Config{
		Endpoints:            endpoints,
		TLS:                  config,
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 10 * time.Second,
		DialOptions:          []grpc.DialOption{api.Reconnect()},
		Logger:               zap.NewNop(),
	})
	if err != nil {
		return nil, fmt.Errorf("open etcd: %w", err)
	}
	return Over(etcd), nil
}

// Over returns the store behind a client, which it then owns.
func Over(etcd *clientv3.Client) *Store { return &Store{etcd} }

// Close ends every call in progress.
func (s *Store) Close() error { return s.etcd.Close() }

// Targets lists the targets that have any key, reading one key of each.
func (s *Store) Targets(ctx context.Context) ([]schema.Target, error) {
	var targets []schema.Target
	for next := top; ; {
		resp, err := s.get(ctx, next, clientv3.WithRange(clientv3.GetPrefixRangeEnd(top)), clientv3.WithLimit(1), clientv3.WithKeysOnly())
		if err != nil || len(resp.Kvs) == 0 {
			return targets, err
		}
		key := string(resp.Kvs[0].Key)
		next = key + "\x00"
		if parts := strings.SplitN(strings.TrimPrefix(key, top), "/", 3); len(parts) == 3 {
			if t := (schema.Target{Env: parts[0], IDC: parts[1]}); t.Validate() == nil {
				targets, next = append(targets, t), clientv3.GetPrefixRangeEnd(root(t))
			}
		}
	}
}

const top = "/resound/v1/"

// Prefixes end in "/", so that an etcd role for prod/bj does not cover prod/bj2.
func root(t schema.Target) string { return top + t.String() + "/" }

func stackKey(t schema.Target, app string) string { return root(t) + "apps/" + app + "/stack" }

func bundlePrefix(t schema.Target, app string, d schema.Digest) string {
	return root(t) + "bundles/" + app + "/" + string(d) + "/"
}

func statePrefix(t schema.Target) string { return root(t) + "state/" }

var folders = map[api.Change_Kind]string{
	api.Change_KIND_HEAD:    "heads/",
	api.Change_KIND_ECHO:    "echoes/",
	api.Change_KIND_VERDICT: "verdicts/",
}

func stateKey(t schema.Target, kind api.Change_Kind, name string) string {
	return statePrefix(t) + folders[kind] + name
}
