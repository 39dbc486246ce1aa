package fleetcmd

import (
	"context"
	"sync"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

const reconnectEvery = 500 * time.Millisecond

// A fleet is a live view of several targets.
type fleet struct {
	// changed is signalled after any view has.
	changed chan struct{}

	mu    sync.Mutex
	views []*view
}

// A view has neither a state nor an error until its first attempt ends.
type view struct {
	target schema.Target
	state  *proxy.State
	err    error
}

// follow keeps a view of each route until ctx ends.
func follow(ctx context.Context, routes []proxy.Route) *fleet {
	f := &fleet{changed: make(chan struct{}, 1)}
	for _, r := range routes {
		v := &view{target: r.Target}
		f.views = append(f.views, v)
		go func() {
			for ctx.Err() == nil {
				if err := f.session(ctx, r, v); ctx.Err() == nil {
					f.update(func() { v.state, v.err = nil, err })
					time.Sleep(reconnectEvery)
				}
			}
		}()
	}
	return f
}

func (f *fleet) session(ctx context.Context, r proxy.Route, v *view) error {
	session, err := r.Open(ctx)
	if err != nil {
		return err
	}
	f.update(func() { v.state, v.err = &session.State, nil })
	for changes := range session.Changes() {
		f.update(func() {
			for _, c := range changes {
				session.State.Apply(c)
			}
		})
	}
	return session.Err()
}

func (f *fleet) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// read calls look with the views held still, and says whether every target has
// answered or failed.
func (f *fleet) read(look func([]*view)) (settled bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	look(f.views)
	for _, v := range f.views {
		if v.state == nil && v.err == nil {
			return false
		}
	}
	return true
}

// verdicts returns the latest copy of each verdict that match accepts.
func verdicts(views []*view, match func(schema.Commit) bool) map[schema.Commit]schema.Verdict {
	found := map[schema.Commit]schema.Verdict{}
	for _, v := range views {
		if v.state == nil {
			continue
		}
		for c, verdict := range v.state.Verdicts {
			if match(c) && verdict.Updated.After(found[c].Updated) {
				found[c] = verdict
			}
		}
	}
	return found
}
