package proxy

import (
	"context"
	"fmt"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/store"
)

func (s *server) Publish(ctx context.Context, req *api.PublishRequest) (*api.PublishResponse, error) {
	target, head, err := parse[schema.Head](req.GetTarget(), req.GetHead())
	if err != nil {
		return nil, err
	}
	if err := s.mirror.ready(ctx); err != nil {
		return nil, fromStore(err)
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
		s.bundles.uploaded(store.BundleKey(target, head.App, schema.DigestOf(encoded)), encoded)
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
	target, v, err := parse[schema.Verdict](req.GetTarget(), req.GetVerdict())
	if err != nil {
		return nil, err
	}
	if err = s.mirror.ready(ctx); err == nil {
		err = s.store.Put(ctx, map[store.Key][]byte{{Target: target, Kind: store.Verdicts, Name: string(v.Commit)}: schema.Encode(v)})
	}
	if err != nil {
		return nil, fromStore(err)
	}
	return &api.PutVerdictResponse{}, nil
}
