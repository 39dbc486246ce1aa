package proxy

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
	"github.com/resound/resound/syncer/rollout"
)

// An Order is an operator's action, as sent to a proxy.
type Order struct {
	rollout.Order
	OldSecrets, DryRun bool
	// OnBehalfOf is the person for whom a console sends it.
	OnBehalfOf string
}

// Act returns the head that the order led to, or would. The error is a
// rollout.NoOpError if there was nothing to do.
func (s *Session) Act(app string, o Order) (schema.Head, error) {
	ctx, cancel := context.WithTimeout(s.ctx, callTimeout)
	defer cancel()
	req := &api.ActRequest{
		Target: s.route.Target.String(), App: app, Action: string(o.Action), Who: o.Who, Reason: o.Why,
		To: o.To, OldSecrets: o.OldSecrets, DryRun: o.DryRun, OnBehalfOf: o.OnBehalfOf,
	}
	if !o.Before.IsZero() {
		req.Before = o.Before.UnixNano()
	}
	resp, err := s.client.Act(ctx, req)
	switch st := status.Convert(err); st.Code() {
	case codes.OK:
		return schema.Decode[schema.Head](resp.GetHead())
	case codes.NotFound:
		return schema.Head{}, rollout.NoOpError(st.Message())
	case codes.FailedPrecondition:
		return schema.Head{}, errors.New(st.Message())
	default:
		return schema.Head{}, s.called(err)
	}
}

// Forget takes host out of the target's rosters, and returns their apps.
func (s *Session) Forget(host string) ([]string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, callTimeout)
	defer cancel()
	resp, err := s.client.Forget(ctx, &api.ForgetRequest{Target: s.route.Target.String(), Host: host})
	return resp.GetApps(), s.called(err)
}
