package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/resound/resound/agent/internal/upstream"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

// A Finding is the state of one link between a release and an app.
type Finding struct {
	Subject string `json:"subject"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
}

type findings []Finding

func (f *findings) add(subject, good string, err error) bool {
	if err != nil {
		good = err.Error()
	}
	*f = append(*f, Finding{subject, err == nil, good})
	return err == nil
}

// Diagnose follows each app's release from etcd to the app, and says where it
// stops. It writes nothing and runs no hook, so the agent may be running.
func (a *Agent) Diagnose(ctx context.Context) ([]Finding, error) {
	h, err := a.dial()
	if err != nil {
		return nil, err
	}
	defer h.hangUp()
	var f findings
	f.add("--root", h.Root+" is writable", writable(h.Root))
	f.add("--state", h.State+" is writable", writable(h.State))
	socket := cmp.Or(h.Socket, filepath.Join(h.State, api.SocketName))
	f.add("agent", "answers on "+socket, answers(ctx, socket))
	var etcdErr error
	for i, app := range h.Apps {
		w := newWorker(h, app)
		var stack *schema.Stack
		if etcdErr == nil {
			stack, etcdErr = w.readOnce(ctx)
		}
		if w.link = current; etcdErr != nil {
			w.link = down
		}
		copied, proxyErr := h.proxies.Stack(ctx, app)
		if proxyErr == nil && stack == nil {
			stack = &copied
		} else if errors.Is(proxyErr, upstream.ErrNotFound) {
			proxyErr = nil
		}
		if i == 0 {
			f.add("etcd", "answers", etcdErr)
			f.add("proxy", "answers", proxyErr)
		}
		w.diagnose(ctx, stack, &f)
	}
	return f, ctx.Err()
}

// writable asks about the nearest folder that exists, since the agent makes the rest.
func writable(dir string) error {
	err := unix.Access(dir, unix.W_OK|unix.X_OK)
	if errors.Is(err, os.ErrNotExist) {
		return writable(filepath.Dir(dir))
	} else if err != nil {
		return fmt.Errorf("%s: %w; run as the agent's user", dir, err)
	}
	return nil
}

func answers(ctx context.Context, socket string) error {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "unix", socket)
	if err != nil {
		return fmt.Errorf("nothing answers on %s; start the agent", socket)
	}
	return conn.Close()
}

func (w *worker) readOnce(ctx context.Context) (stack *schema.Stack, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	read := false
	err = w.store.WatchStack(ctx, w.Target, w.app, w.Poll, func(s *schema.Stack) { stack, read = s, true; cancel() })
	if read {
		return stack, nil
	}
	return nil, err
}

func (w *worker) diagnose(ctx context.Context, stack *schema.Stack, f *findings) {
	about := func(what string) string { return w.app + " " + what }
	var err error
	if w.record, err = w.disk.Record(); err != nil {
		f.add(about("cache"), "", err)
	}
	if stack != nil && !w.accept(stack) {
		f.add(about("release"), "", errors.New("the IDC is behind this host; the syncer publishes again once it hears the host's echo"))
	}
	switch stack = w.record.Stack; {
	case stack == nil:
		f.add(about("release"), "", fmt.Errorf("none found for %s; check --env, --idc and --app, and the app's targets in git", w.Target))
		return
	case stack.Retired:
		f.add(about("release"), "", errors.New("the app was removed from git, so its files are left alone"))
		return
	}
	r := stack.For(w.Host, w.record.Running.Digest)
	wanted := fmt.Sprintf("version %s from commit %s", r.Version, r.Commit.Short())
	if top := stack.Top(); top.Digest != r.Digest {
		wanted += fmt.Sprintf("; the rollout of commit %s has not reached this host", top.Commit.Short())
	}
	f.add(about("release"), wanted, nil)
	b, obstacle := w.get(ctx, r)
	if obstacle != nil {
		f.add(about("bundle"), "", obstacle.err)
		return
	}
	_, forbidden := w.hooks.Permits(b.spec)
	if !f.add(about("bundle"), "opens, and this host allows all that it asks for", errors.Join(forbidden, w.installer.Admits(b.set))) {
		return
	}
	if o := w.refusal(r); o != nil {
		f.add(about(string(o.stage)), "", fmt.Errorf("%w; push a fix, or run `resound retry`", o.err))
	} else if f.add(about("files"), "in sync in "+w.folder.Dir(), w.folder.Check(b.set)) {
		w.diagnoseApp(ctx, b.spec, f)
	}
}

func (w *worker) diagnoseApp(ctx context.Context, spec schema.Bundle, f *findings) {
	if r := spec.Reload; r != nil && r.Unit != "" {
		f.add(w.app+" unit", r.Unit+" is attached", w.hooks.Attached(ctx, r.Unit))
	}
	if probed(spec) {
		_, err := w.hooks.Probe(ctx, *spec.Confirm)
		f.add(w.app+" health", "good", err)
	}
	var short error
	level := cmp.Or(w.record.Level, schema.Written)
	if !level.Reaches(spec.Needs()) {
		short = fmt.Errorf("%s, but the release needs %s; see that the app runs, and reports its version", level, spec.Needs())
	}
	f.add(w.app+" level", string(level), short)
}
