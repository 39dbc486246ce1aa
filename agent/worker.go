package agent

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/schema"
)

// What a worker knows about etcd.
type link int

const (
	unheard link = iota // etcd has neither answered nor failed yet
	down
	behind // it holds no stack, or an older one than this host has seen
	current
)

// A worker owns one app's files, hooks, cache and echo. Workers never wait for
// each other.
type worker struct {
	*host
	app    string
	log    *slog.Logger
	disk   *cache.App
	folder *install.Folder
	api    *serve.App

	record  cache.Record
	bundles map[schema.Digest]*bundle
	link    link
	// heard is when a stack last came that was no older than the record's.
	heard time.Time
	// refetch is set while a bundle is missing only because a read failed.
	refetch bool
	// booting lasts until the first news has been acted on. Until then the app may
	// be waiting for the agent.
	booting bool

	// placed is the bundle of record.Running, while its files are known to be there.
	placed *bundle
	// undo takes the files back to record.Previous, or to what the agent displaced,
	// without needing any free space. The folder is not swept while it is set.
	undo *install.Change
	// swept means that nothing has been staged since the folder was swept.
	swept bool
	// obstacle is why the assigned release is not the one at work, if it is not.
	obstacle *outcome
	trial    trial
	// unit is the systemd unit that is attached to the files.
	unit string

	sent   schema.Echo
	sentAt time.Time
	warned map[string]string
}

func newWorker(h *host, app string) *worker {
	w := &worker{
		host: h, app: app, log: h.Log.With("app", app), booting: true, trial: trial{since: time.Now()},
		disk: cache.AppIn(h.State, h.Target, app), folder: h.installer.Folder(app), api: h.hub.Declare(app),
		bundles: map[schema.Digest]*bundle{}, warned: map[string]string{},
	}
	if h.Observe {
		w.disk = new(cache.App)
	}
	return w
}

func (w *worker) run(ctx context.Context) {
	fromEtcd, fromProxy := make(chan sighting, 1), make(chan schema.Stack, 1)
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { w.watch(ctx, w.app, fromEtcd, fromProxy) })

	// The poll is the worker's own, so that repairs go on while etcd is away.
	poll := time.NewTicker(w.Poll)
	defer poll.Stop()
	w.resume(ctx)
	w.reconcile(ctx, false)
	for ctx.Err() == nil {
		var retry, look <-chan time.Time
		if w.refetch {
			retry = time.After(retryEtcd)
		}
		if !w.trial.next.IsZero() {
			look = time.After(time.Until(w.trial.next))
		}
		select {
		case s := <-fromEtcd:
			w.see(ctx, s)
		case s := <-fromProxy:
			w.seeAtProxy(ctx, &s)
		case <-poll.C:
			w.reconcile(ctx, false)
		case <-retry:
			w.reconcile(ctx, false)
		case <-look:
			w.follow(ctx, false)
		case <-w.api.Changed():
			w.follow(ctx, false)
		case <-ctx.Done():
		}
	}
}

// resume serves apps from the disk cache before anything can take time.
func (w *worker) resume(ctx context.Context) {
	w.warn("cannot save the state", w.disk.Join())
	var err error
	w.record, err = w.disk.Record()
	w.warn("ignoring the saved state", err)
	w.record.Refusals = slices.DeleteFunc(w.record.Refusals, func(f cache.Refusal) bool { return f.Flags })
	if r := w.record.Running; r.Digest != "" {
		if b, _ := w.get(ctx, r); b != nil && (w.record.Stack.Retired || w.folder.Check(b.set) == nil) {
			w.publish(b)
		}
	}
	if r := w.record.Previous; r.Digest != "" {
		w.get(ctx, r) // while it is unknown, it counts as holding secrets
	}
}

func (w *worker) see(ctx context.Context, s sighting) {
	was, known := w.link, w.record.Stack
	var lost error
	up := 1.0
	switch {
	case s.err != nil:
		w.link, up = down, 0
	case s.stack == nil || !w.accept(s.stack):
		w.link = behind
		if known != nil {
			lost = errors.New("it was wiped or restored")
		}
	default:
		w.link = current
	}
	w.metrics.etcdUp.WithLabelValues(w.app).Set(up)
	w.warn("cannot follow etcd; the files stay", s.err)
	w.warn("etcd is behind this host; the files stay", lost)

	// An etcd that is behind, or was away, may have lost the echo too. Its
	// serial is what makes the syncer publish a stack that this host accepts.
	repeat := w.link == behind && (was != behind || w.mayRepeat()) || was == down && w.link == current
	if repeat || w.link != was || !reflect.DeepEqual(known, w.record.Stack) {
		w.reconcile(ctx, repeat)
	}
}

func (w *worker) seeAtProxy(ctx context.Context, s *schema.Stack) {
	switch known := w.record.Stack; {
	case !w.accept(s):
		if s.Serial > known.Serial && w.mayRepeat() {
			w.reconcile(ctx, true)
		}
	case w.booting || w.placed == nil || !reflect.DeepEqual(known, s):
		w.reconcile(ctx, false)
	}
}

// mayRepeat leaves a syncer time to act: after a restore it waits until the
// oldest echo has stood for some seconds, and a repeat makes an echo new.
func (w *worker) mayRepeat() bool { return time.Since(w.sentAt) > repeatAfter }

// accept takes s unless the host has seen a later stack, or one that s knows nothing of.
func (w *worker) accept(s *schema.Stack) bool {
	if known := w.record.Stack; known != nil && s.Outdated(*known) {
		return false
	}
	w.record.Stack, w.heard = s, time.Now()
	w.metrics.heard.WithLabelValues(w.app).SetToCurrentTime()
	if w.placed != nil {
		w.api.SetOrigin(serve.Origin{Source: w.placed.source, Current: w.heard})
	}
	return true
}

// reconcile brings the files in line with the newest stack seen, and echoes the
// result if that is news or repeat is set.
func (w *worker) reconcile(ctx context.Context, repeat bool) {
	w.refetch = false
	switch stack := w.record.Stack; {
	case stack == nil:
		w.report(outcome{level: schema.Unavailable, err: errNoStack}, repeat)
	case stack.Retired:
		// The files are no longer the agent's, not even to repair.
		w.placed, w.obstacle, w.trial.next = nil, nil, time.Time{}
		w.warn("cannot save the state", w.save())
		if w.link == behind {
			w.report(outcome{level: schema.Unavailable, err: errNoStack}, repeat)
		}
	case w.Observe:
		r := stack.For(w.Host, "")
		w.report(w.observe(ctx, r), repeat)
		w.forgetAllBut(r.Digest)
	default:
		w.converge(ctx, stack, repeat)
	}
	w.booting = w.booting && w.heard.IsZero()
}

func (w *worker) converge(ctx context.Context, stack *schema.Stack, repeat bool) {
	rec := &w.record
	rec.Refusals = slices.DeleteFunc(rec.Refusals, func(f cache.Refusal) bool { return !slices.ContainsFunc(stack.Releases(), f.Covers) })
	assigned := stack.For(w.Host, rec.Running.Digest)
	w.placed = nil
	if w.obstacle = w.refusal(assigned); w.obstacle == nil {
		w.obstacle = w.apply(ctx, assigned)
	}
	if w.placed == nil && ctx.Err() == nil {
		w.restore(ctx) // the host stays on its old release, which is still kept in repair
	}
	w.follow(ctx, repeat)
	w.forgetAllBut(assigned.Digest, rec.Running.Digest, rec.Previous.Digest)
}

// warn logs a problem once, however many polls it lasts. A nil err ends it.
func (w *worker) warn(problem string, err error) {
	if err == nil {
		delete(w.warned, problem)
	} else if w.warned[problem] != err.Error() {
		w.warned[problem] = err.Error()
		w.log.Warn(problem, "error", err)
	}
}
