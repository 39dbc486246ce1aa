package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/schema/audit"
	"github.com/resound/resound/schema/store"
	"github.com/resound/resound/syncer/rollout"
)

func (s *server) Act(ctx context.Context, req *api.ActRequest) (*api.ActResponse, error) {
	target, err := parseApp(req.GetTarget(), req.GetApp())
	if err != nil {
		return nil, err
	}
	if len(req.GetWho())+len(req.GetOnBehalfOf())+len(req.GetReason()) > schema.MaxReasonBytes {
		return nil, invalid(fmt.Errorf("the reason is longer than %d bytes", schema.MaxReasonBytes))
	}
	// Each lost race means that a syncer has written a newer head, so look again.
	for seen := schema.Serial(0); ; {
		if err := s.awaitHead(ctx, target, req.GetApp(), seen); err != nil {
			return nil, fromStore(err)
		}
		head, echoes := s.mirror.app(target, req.GetApp())
		next, err := s.decide(ctx, target, head, echoes, req)
		if err != nil {
			return nil, err
		}
		if !req.GetDryRun() {
			if err = s.enact(ctx, target, head.Serial, next); errors.Is(err, store.ErrConflict) {
				seen = head.Serial + 1
				continue
			} else if err != nil {
				return nil, fromStore(err)
			}
			s.recordAction(ctx, req, next)
		}
		return &api.ActResponse{Head: schema.Encode(next)}, nil
	}
}

func (s *server) recordAction(ctx context.Context, req *api.ActRequest, head schema.Head) {
	if schema.Action(req.GetAction()) == schema.ActAdvance {
		return
	}
	e := head.History[0]
	s.record(ctx, audit.Event{
		Event: req.GetAction(), Who: e.Who, OnBehalfOf: req.GetOnBehalfOf(), Target: req.GetTarget(), App: head.App, Reason: e.Why,
		Commit: e.Commit, Version: e.Version, Digest: e.Digest,
	})
	s.log.Info("operator acted", "action", req.GetAction(), "target", req.GetTarget(), "app", head.App, "who", e.Who, "reason", e.Why)
}

func (s *server) awaitHead(ctx context.Context, t schema.Target, app string, serial schema.Serial) error {
	return s.mirror.await(ctx, func() bool { return s.mirror.targets[t].Heads[app].Serial >= serial })
}

func (s *server) decide(ctx context.Context, t schema.Target, head schema.Head, echoes map[string]schema.Echo, req *api.ActRequest) (schema.Head, error) {
	order := rollout.Order{Action: schema.Action(req.GetAction()), Who: operator(ctx, req), Why: req.GetReason(), To: req.GetTo()}
	if req.GetBefore() != 0 {
		order.Before = time.Unix(0, req.GetBefore())
	}
	next, err := rollout.Act(head, echoes, order, time.Now().UTC())
	if err == nil && order.Action == schema.ActRollback {
		err = s.checkRollback(ctx, t, head, next.Stable.Digest, req.GetOldSecrets())
	}
	switch {
	case errors.As(err, new(rollout.NoOpError)):
		return next, status.Error(codes.NotFound, err.Error())
	case err != nil:
		s.refuse(ctx, audit.Event{Call: fmt.Sprintf("%.20s", order.Action), Who: order.Who, OnBehalfOf: req.GetOnBehalfOf(), Target: t.String(), App: req.GetApp()}, err)
		return next, status.Error(codes.FailedPrecondition, err.Error())
	}
	return next, nil
}

// checkRollback refuses a bundle that is lost, or that holds a secret which the
// newest release has replaced: the old value may have been revoked.
func (s *server) checkRollback(ctx context.Context, t schema.Target, head schema.Head, to schema.Digest, oldSecrets bool) error {
	old, err := s.secretsOf(ctx, t, head.App, to)
	if err != nil || oldSecrets || len(old) == 0 {
		return err
	}
	newest := head.Top().Digest
	if i := slices.IndexFunc(head.History, func(e schema.Entry) bool { return e.Action == schema.Shipped && e.Outcome != schema.Refused }); i >= 0 {
		newest = head.History[i].Digest
	}
	current, err := s.secretsOf(ctx, t, head.App, newest)
	if err != nil {
		return fmt.Errorf("cannot compare its secrets (%w); give --old-secrets to go on", err)
	}
	var replaced []string
	for _, was := range old {
		if slices.ContainsFunc(current, func(is schema.Secret) bool { return is.Name == was.Name && is.Version != was.Version }) {
			replaced = append(replaced, was.Name)
		}
	}
	if len(replaced) > 0 {
		return fmt.Errorf("that release holds an older value of the secret %s; give --old-secrets if it is still valid", strings.Join(replaced, ", "))
	}
	return nil
}

func (s *server) secretsOf(ctx context.Context, t schema.Target, app string, d schema.Digest) ([]schema.Secret, error) {
	encoded, err := s.bundles.get(ctx, t, app, d)
	if err != nil {
		return nil, err
	}
	bundle, err := schema.Unpack(encoded, d)
	return bundle.Secrets, err
}

// enact answers only when the action is on this proxy's disk too.
func (s *server) enact(ctx context.Context, t schema.Target, previous schema.Serial, next schema.Head) error {
	if err := s.bundles.audit(ctx, store.BundleKey(t, next.App, next.Stable.Digest)); err != nil {
		return err
	}
	if err := s.store.SwapHead(ctx, t, previous, next); err != nil {
		return err
	}
	if err := errors.Join(s.awaitHead(ctx, t, next.App, next.Serial), s.mirror.save()); err != nil {
		s.log.Warn("an action is in etcd, but not yet in this proxy's copy", "error", err)
	}
	return nil
}

func (s *server) Forget(ctx context.Context, req *api.ForgetRequest) (*api.ForgetResponse, error) {
	target, err := schema.ParseTarget(req.GetTarget())
	if err = errors.Join(err, schema.CheckInstance(req.GetHost())); err != nil {
		return nil, invalid(err)
	}
	if err := s.mirror.ready(ctx); err != nil {
		return nil, fromStore(err)
	}
	resp, left := &api.ForgetResponse{}, map[store.Key]schema.Echo{}
	s.mirror.read(func(targets map[schema.Target]State) { resp.Apps = targets[target].appsOf(req.GetHost()) })
	for _, app := range resp.GetApps() {
		left[store.EchoKey(target, app, req.GetHost())] = schema.Echo{App: app, Host: req.GetHost(), Level: schema.Left, At: time.Now().UTC()}
	}
	if err := s.roster.batcher.add(left).wait(ctx); err != nil {
		return nil, fromStore(err)
	}
	if len(left) > 0 {
		s.record(ctx, audit.Event{Event: audit.Forgot, Target: target.String(), Host: req.GetHost()})
	}
	return resp, nil
}

// appsOf lists the apps whose rosters have host, by its echo or by a rollout
// that awaits it.
func (s State) appsOf(host string) []string {
	var apps []string
	for app, echoes := range s.Echoes {
		if e, ok := echoes[host]; ok && e.Level != schema.Left {
			apps = append(apps, app)
		}
	}
	for app, h := range s.Heads {
		if _, echoed := s.Echoes[app][host]; !echoed && h.Rollout != nil && slices.Contains(h.Rollout.Hosts, host) {
			apps = append(apps, app)
		}
	}
	slices.Sort(apps)
	return apps
}
