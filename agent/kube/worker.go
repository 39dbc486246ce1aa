package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/resound/resound/agent/internal/echo"
	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/schema"
)

const forbiddenTries = 5

// A worker is the one goroutine that acts for an app.
type worker struct {
	*Mirror
	app string
	log *slog.Logger
	// latest has room for one stack, and one sender.
	latest chan schema.Stack

	stack schema.Stack
	// newest is the highest serial found on an object, which outlives a restored etcd.
	newest schema.Serial
	// said is the last echo, at first as etcd has it. sent means that this process
	// has echoed, without which the proxy counts the host as gone.
	said schema.Echo
	sent bool
	// release is that of the last attempt, and rolling is when its workloads were
	// first found unfinished.
	release *release
	rolling time.Time
	// forbidden counts the attempts in a row that RBAC has stopped.
	forbidden int
}

func newWorker(m *Mirror, app string) *worker {
	return &worker{Mirror: m, app: app, log: m.cfg.Log.With("app", app), latest: make(chan schema.Stack, 1)}
}

func (w *worker) offer(stack schema.Stack) {
	select {
	case <-w.latest:
	default:
	}
	w.latest <- stack
}

func (w *worker) run(ctx context.Context) {
	for {
		var err error
		if w.said, err = w.store.LastEcho(ctx, w.cfg.Target, w.app, w.cfg.Host); err == nil {
			break
		} else if hook.Sleep(ctx, soon) != nil {
			return
		}
	}
	for again := (<-chan time.Time)(nil); ; {
		select {
		case stack := <-w.latest:
			if !w.take(stack) {
				continue
			}
		case <-again:
			if !w.watching.Load() && w.member() {
				// The echo sender logs a proxy that is away.
				if stack, err := w.proxies.Stack(ctx, w.app); err == nil {
					w.take(stack)
				}
			}
		case <-ctx.Done():
			return
		}
		again = time.After(min(w.settle(ctx), w.cfg.Poll))
	}
}

// take reports whether stack is news.
func (w *worker) take(stack schema.Stack) bool {
	if stack.Serial == w.stack.Serial || stack.Outdated(w.stack) {
		return false
	}
	w.stack = stack
	return true
}

func (w *worker) wanted() schema.Release { return w.stack.For(w.cfg.Host, w.said.Running) }

// member is already true while the release that adds the block has yet to reach
// this host, so that the rollout's steps count it.
func (w *worker) member() bool {
	return !w.stack.Retired && (w.wanted().Mirrored || w.stack.Top().Mirrored)
}

// settle brings the cluster in line with the stack, and returns when to look again.
func (w *worker) settle(ctx context.Context) time.Duration {
	joined := w.said.Level != "" && w.said.Level != schema.Left
	if !w.member() {
		if w.release = nil; joined {
			w.say(schema.Echo{Level: schema.Left})
		}
		return w.cfg.Poll
	}
	r := w.wanted()
	if !joined || !r.Mirrored {
		// With no digest this confirms nothing, and it waits for no API server.
		w.say(schema.Echo{Level: schema.Written})
	}
	if !r.Mirrored {
		return w.cfg.Poll
	}
	before := w.forbidden
	e, again := w.attempt(ctx, r)
	if w.forbidden == before {
		w.forbidden = 0
	}
	if ctx.Err() == nil {
		w.say(e)
	}
	return again
}

func (w *worker) attempt(ctx context.Context, r schema.Release) (_ schema.Echo, again time.Duration) {
	e := schema.Echo{Digest: r.Digest, Restart: r.Restart, Running: w.said.Running}
	if w.said.Answers(r) {
		e.Repaired = w.said.Repaired
	}
	if err := w.open(ctx, r); err != nil {
		return w.failed(e, r, schema.StageOpen, err)
	}
	changed, err := w.write(ctx, w.release)
	if err != nil {
		return w.failed(e, r, schema.StageWrite, err)
	}
	if changed && w.said.Answers(r) && w.said.Level.Reaches(schema.Written) {
		w.log.Warn("repaired an edit by hand", "namespace", w.release.Kubernetes.Namespace)
		e.Repaired = time.Now().UTC()
	}
	e.Level, e.Ceiling, e.Running = schema.Written, w.release.ceiling(), r.Digest
	// Once confirmed, the workloads' later ups and downs are not this release's.
	if !w.release.stamps() || w.said.Answers(r) && w.said.Level.Reaches(e.Ceiling) {
		e.Level = e.Ceiling
		return e, w.cfg.Poll
	}
	return w.reload(ctx, e, r)
}

func (w *worker) reload(ctx context.Context, e schema.Echo, r schema.Release) (_ schema.Echo, again time.Duration) {
	waiting, err := w.roll(ctx, w.release)
	if w.rolling.IsZero() {
		w.rolling = time.Now()
	}
	limit := cmp.Or(w.release.Reload, new(schema.Reload)).Timeout
	if waiting != "" && limit > 0 && time.Since(w.rolling) > limit {
		err = refusal{fmt.Errorf("%s has not rolled out after %s", waiting, limit)}
	}
	switch {
	case err != nil:
		return w.failed(e, r, schema.StageReload, err)
	case waiting != "":
		return e, soon
	}
	e.Level = e.Ceiling
	return e, w.cfg.Poll
}

// A refusal is an error that waiting will not mend. It fails the release.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func (w *worker) failed(e schema.Echo, r schema.Release, stage schema.Stage, err error) (_ schema.Echo, again time.Duration) {
	e.Reason = echo.Reason(err.Error())
	refused := errors.As(err, new(refusal))
	// An API server that has just started forbids everything until it has read its roles.
	if apierrors.IsForbidden(err) {
		w.forbidden++
		refused = w.forbidden > forbiddenTries
	}
	if refused {
		e.Level, e.Stage = schema.Failed, stage
		return e, w.cfg.Poll
	}
	// An outage takes nothing out of the cluster, so it takes back no answer either.
	if w.said.Answers(r) && w.said.Level != schema.Unavailable {
		w.log.Warn("cannot check the cluster", "error", err)
		return w.said, w.cfg.Poll
	}
	e.Level = schema.Unavailable
	return e, soon
}

func (w *worker) say(e schema.Echo) {
	e.App, e.Host, e.Mirror, e.Lineage = w.app, w.cfg.Host, true, w.stack.Lineage
	e.Serial, e.At, e.Via, e.Gone = max(w.stack.Serial, w.newest), time.Time{}, "", time.Time{}
	if w.sent && e == w.said {
		return
	}
	if e.Reason != "" && e.Reason != w.said.Reason {
		w.log.Warn("cannot mirror", "digest", fmt.Sprintf("%.12s", e.Digest), "error", e.Reason)
	} else if e.Level == schema.Left || e.Digest != "" && (e.Digest != w.said.Digest || e.Level != w.said.Level) {
		w.log.Info("mirror: "+string(e.Level), "digest", fmt.Sprintf("%.12s", e.Digest))
	}
	w.said, w.sent = e, true
	w.echoes.Send(e)
}
