package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/resound/resound/schema"
)

// etcd refuses a request above 1.5 MiB.
const chunkBytes = 1 << 20

func chunkKey(t schema.Target, app string, d schema.Digest, n int) string {
	return fmt.Sprintf("%s%04d", BundleKey(t, app, d), n)
}

// PutBundle stores an encoded bundle under its digest.
func (s *Store) PutBundle(ctx context.Context, t schema.Target, app string, encoded []byte) error {
	d := schema.DigestOf(encoded)
	// Chunk 0 goes last: where it exists, the bundle is whole.
	for n, chunk := range slices.Backward(slices.Collect(slices.Chunk(encoded, chunkBytes))) {
		ops := []clientv3.Op{clientv3.OpPut(chunkKey(t, app, d, n), string(chunk))}
		if n*chunkBytes+len(chunk) == len(encoded) {
			end := clientv3.GetPrefixRangeEnd(BundleKey(t, app, d).String())
			ops = append(ops, clientv3.OpDelete(chunkKey(t, app, d, n)+"\x00", clientv3.WithRange(end))) // strays
		}
		if _, err := s.commit(ctx, ops...); err != nil {
			return fmt.Errorf("store bundle %.12s of %s: %w", d, app, err)
		}
	}
	return nil
}

// Bundle returns the encoded bundle with digest d. One that is incomplete or
// damaged is ErrNotFound.
func (s *Store) Bundle(ctx context.Context, t schema.Target, app string, d schema.Digest) ([]byte, error) {
	return s.bundle(ctx, t, app, d)
}

// AnyCopy is Bundle for a caller that wants the bytes, and not to know whether etcd
// still holds them. The digest vouches for one member's copy, so the others are
// asked only if it has none.
func (s *Store) AnyCopy(ctx context.Context, t schema.Target, app string, d schema.Digest) ([]byte, error) {
	if encoded, err := s.bundle(ctx, t, app, d, clientv3.WithSerializable()); !errors.Is(err, ErrNotFound) {
		return encoded, err
	}
	return s.bundle(ctx, t, app, d)
}

func (s *Store) bundle(ctx context.Context, t schema.Target, app string, d schema.Digest, opts ...clientv3.OpOption) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*callTimeout)
	defer cancel()
	resp, err := s.etcd.Get(ctx, BundleKey(t, app, d).String(), append(opts, clientv3.WithPrefix())...)
	if err != nil {
		return nil, fmt.Errorf("read bundle %.12s of %s: %w", d, app, err)
	}
	var encoded []byte
	for _, kv := range resp.Kvs {
		encoded = append(encoded, kv.Value...)
	}
	if schema.DigestOf(encoded) != d {
		return nil, fmt.Errorf("bundle %.12s of %s: %w", d, app, ErrNotFound)
	}
	return encoded, nil
}

// DropBundle removes a bundle, unless the app's head has been written since
// headRevision and so may name it again.
func (s *Store) DropBundle(ctx context.Context, t schema.Target, app string, d schema.Digest, headRevision int64) (dropped bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	txn, err := s.etcd.Txn(ctx).If(unchanged(Key{t, Heads, app}.String(), headRevision)).
		Then(clientv3.OpDelete(BundleKey(t, app, d).String(), clientv3.WithPrefix())).Commit()
	if err != nil {
		return false, fmt.Errorf("remove bundle %.12s of %s: %w", d, app, err)
	}
	return txn.Succeeded, nil
}
