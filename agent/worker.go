package agent

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/install"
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

// A worker owns one app's files, cache and echo. Workers never wait for each other.
type worker struct {
	*host
	app    string
	log    *slog.Logger
	disk   *cache.App
	folder *install.Folder

	// record is saved before the files change and again afterwards, so a restart
	// finds either the release that is in place or the one to finish.
	record  cache.Record
	bundles map[schema.Digest]*bundle
	link    link
	// refetch is set while a bundle is missing only because a read failed.
	refetch bool
	sent    schema.Echo
	warned  map[string]string
}

func newWorker(h *host, app string) *worker {
	return &worker{
		host: h, app: app, log: h.Log.With("app", app),
		disk: h.cache.App(app), folder: h.installer.Folder(app),
		bundles: map[schema.Digest]*bundle{}, warned: map[string]string{},
	}
}

func (w *worker) run(ctx context.Context) {
	var err error
	w.record, err = w.disk.Record()
	w.warn("ignoring the saved state", err)

	latest := make(chan sighting, 1)
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { w.watch(ctx, w.app, latest) })

	// The poll is the worker's own, so that repairs go on while etcd is away.
	poll := time.NewTicker(w.Poll)
	defer poll.Stop()
	w.reconcile(ctx, false)
	for {
		var retry <-chan time.Time
		if w.refetch {
			retry = time.After(retryEtcd)
		}
		select {
		case s := <-latest:
			w.see(ctx, s)
		case <-poll.C:
			w.reconcile(ctx, false)
		case <-retry:
			w.reconcile(ctx, false)
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker) see(ctx context.Context, s sighting) {
	was, known := w.link, w.record.Stack
	var lost error
	switch {
	case s.err != nil:
		w.link = down
	case s.stack == nil || known != nil && s.stack.Serial < known.Serial:
		w.link = behind
		if known != nil {
			lost = errors.New("it was wiped or restored")
		}
	default:
		w.link, w.record.Stack = current, s.stack
	}
	w.warn("cannot follow etcd; the files stay", s.err)
	w.warn("etcd is behind this host; the files stay", lost)

	// An etcd that is behind, or was away, may have lost the echo too. Its
	// serial is what makes the syncer publish a stack that this host accepts.
	repeat := w.link == behind || was == down && w.link == current
	if repeat || w.link != was || !reflect.DeepEqual(known, w.record.Stack) {
		w.reconcile(ctx, repeat)
	}
}

// reconcile brings the files in line with the newest stack seen, and echoes the
// result if that is news or repeat is set.
func (w *worker) reconcile(ctx context.Context, repeat bool) {
	w.refetch = false
	stack := w.record.Stack
	switch {
	case stack == nil:
		w.report(outcome{level: schema.Unavailable, err: errNoStack}, repeat)
	case stack.Retired:
		// The files are no longer the agent's, not even to repair.
		w.warn("cannot save the state", w.save())
		if w.link == behind {
			w.report(outcome{level: schema.Unavailable, err: errNoStack}, repeat)
		}
	default:
		got := w.apply(ctx, stack.For(w.Host, w.record.Running.Digest))
		if running := w.record.Running; running.Digest != "" && running.Digest != got.release.Digest {
			// The host stays on its old release, which is still kept in repair.
			w.warn("cannot check the files in place", w.apply(ctx, running).err)
		}
		w.forgetAllBut(got.release.Digest, w.record.Running.Digest)
		w.warn("cannot save the state", w.save())
		if ctx.Err() == nil {
			w.report(got, repeat)
		}
	}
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
