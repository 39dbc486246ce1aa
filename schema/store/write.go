package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

// etcd refuses a transaction of more operations.
const maxTxnOps = 128

// SwapHead replaces the head whose serial is previous (0 for none, or for one
// too damaged to read). It returns ErrConflict if another is there, and
// ErrNotFound if the head brings in a bundle that is not stored.
func (s *Store) SwapHead(ctx context.Context, t schema.Target, previous schema.Serial, head schema.Head) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	key := stateKey(t, api.Change_KIND_HEAD, head.App)
	resp, err := s.etcd.Get(ctx, key)
	if err != nil {
		return fmt.Errorf("read the head of %s: %w", head.App, err)
	}
	var old schema.Head
	var revision int64
	if len(resp.Kvs) > 0 {
		revision = resp.Kvs[0].ModRevision
		if old, err = schema.Decode[schema.Head](resp.Kvs[0].Value); errors.Is(err, schema.ErrNewerFormat) {
			return fmt.Errorf("read the head of %s: %w", head.App, err)
		}
	}
	if old.Serial != previous || head.Serial <= previous {
		return ErrConflict
	}

	conditions := []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(key), "=", revision)}
	for _, r := range head.Releases() {
		if !slices.ContainsFunc(old.Releases(), func(o schema.Release) bool { return o.Digest == r.Digest }) {
			conditions = append(conditions, clientv3.Compare(clientv3.Version(chunkKey(t, head.App, r.Digest, 0)), ">", 0))
		}
	}
	txn, err := s.etcd.Txn(ctx).If(conditions...).Then(
		clientv3.OpPut(key, string(schema.Encode(head))),
		clientv3.OpPut(stackKey(t, head.App), string(schema.Encode(head.Stack))),
	).Else(
		clientv3.OpTxn(conditions[:1], nil, nil),
	).Commit()
	switch {
	case err != nil:
		return fmt.Errorf("write the head of %s: %w", head.App, err)
	case txn.Succeeded:
		return nil
	case txn.Responses[0].GetResponseTxn().GetSucceeded():
		return fmt.Errorf("a bundle of %s: %w", head.App, ErrNotFound)
	default:
		return ErrConflict
	}
}

// An EchoKey says whose echo it is.
type EchoKey struct {
	Target    schema.Target
	App, Host string
}

// PutEchoes stores echoes in as few transactions as etcd allows.
func (s *Store) PutEchoes(ctx context.Context, echoes map[EchoKey]schema.Echo) error {
	ops := make([]clientv3.Op, 0, len(echoes))
	for k, e := range echoes {
		ops = append(ops, clientv3.OpPut(stateKey(k.Target, api.Change_KIND_ECHO, k.App+"/"+k.Host), string(schema.Encode(e))))
	}
	for batch := range slices.Chunk(ops, maxTxnOps) {
		if err := s.commit(ctx, batch...); err != nil {
			return fmt.Errorf("store echoes: %w", err)
		}
	}
	return nil
}

// PutVerdict stores v in t.
func (s *Store) PutVerdict(ctx context.Context, t schema.Target, v schema.Verdict) error {
	key := stateKey(t, api.Change_KIND_VERDICT, string(v.Commit))
	if err := s.commit(ctx, clientv3.OpPut(key, string(schema.Encode(v)))); err != nil {
		return fmt.Errorf("store the verdict of %s: %w", v.Commit.Short(), err)
	}
	return nil
}

func (s *Store) commit(ctx context.Context, ops ...clientv3.Op) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := s.etcd.Txn(ctx).Then(ops...).Commit()
	return err
}
