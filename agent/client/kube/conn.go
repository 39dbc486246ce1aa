package kube

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/resound/resound/agent/internal/feed"
	"github.com/resound/resound/agent/internal/kubeapi"
	"github.com/resound/resound/agent/local"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

// A watch is replaced after up to twice this, in case it has died in silence.
const watchLife = 5 * time.Minute

type conn struct {
	Source
	feed.Request
	cluster dynamic.Interface
	groups  []*group

	// mu guards the rest, and the groups' layers.
	mu sync.Mutex
	// last is what the SDK was given last.
	last *api.AppConfig
	// issued counts the contents that have gone by each version's name.
	issued map[string]int
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// backOff grows to between 4 and 8 seconds. It is random, so that pods do not all
// return to a restarted API server at once.
func backOff(failures int) time.Duration {
	least := 250 * time.Millisecond << min(failures, 4)
	return least + rand.N(least)
}

// Await waits for what is missing or away, but not for access or for a mended file.
func (c *conn) Await(ctx context.Context, _ bool, log *slog.Logger) (_ *api.AppConfig, err error) {
	for _, g := range c.groups {
		for cause := error(nil); ; cause = err {
			if g.layers, err = c.read(ctx, g); err == nil {
				break
			}
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, schema.ErrNewerFormat) {
				return nil, err
			}
			if cause == nil {
				log.Warn("waiting for a config", "error", err)
			} else if ctx.Err() != nil {
				err = cause
			}
			if !pause(ctx, backOff(1)) {
				return nil, fmt.Errorf("%w: %w", ctx.Err(), err)
			}
		}
	}
	c.last, err = c.compose()
	return proto.CloneOf(c.last), err
}

func (c *conn) Watch(ctx context.Context, _ local.Role, latest chan *api.AppConfig, log *slog.Logger) {
	var wg sync.WaitGroup
	defer wg.Wait()
	shutDown := sync.OnceFunc(func() { wg.Go(func() { c.shutDown(ctx, log) }) })
	changed := func(g *group, layers []*kubeapi.Object) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		g.layers = layers
		next, err := c.compose()
		if next == nil {
			return err
		}
		if c.endsProcess(next) {
			shutDown()
		}
		c.last = next
		select {
		case <-latest:
		default:
		}
		latest <- proto.CloneOf(next)
		return nil
	}
	for _, g := range c.groups {
		// Stale has room for one: however many events came, one read answers them.
		stale := make(chan struct{}, 1)
		wg.Go(func() { c.reread(ctx, g, stale, changed, log) })
		if g.detection != Watch {
			continue
		}
		if g.Selector != "" {
			wg.Go(func() { c.watch(ctx, g, metav1.ListOptions{LabelSelector: g.Selector}, stale, log) })
		}
		for _, name := range c.names(g.Ref) {
			wg.Go(func() { c.watch(ctx, g, metav1.ListOptions{FieldSelector: "metadata.name=" + name}, stale, log) })
		}
	}
}

// reread reads g whenever it may have changed, until a read succeeds.
func (c *conn) reread(ctx context.Context, g *group, stale <-chan struct{}, changed func(*group, []*kubeapi.Object) error, log *slog.Logger) {
	var again <-chan time.Time
	for last, failures := "", 0; ; {
		if g.detection == Poll && again == nil {
			again = time.After(c.Interval)
		}
		select {
		case <-stale:
		case <-again:
		case <-ctx.Done():
			return
		}
		layers, err := c.read(ctx, g)
		if again = nil; err == nil {
			err = changed(g, layers)
		} else if failures++; g.detection == Watch {
			again = time.After(backOff(failures))
		}
		if err == nil {
			last, failures = "", 0
		} else if ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			log.Warn("cannot read the config; keeping the last one", "error", err)
		}
	}
}

// watch only says when to read again. It resumes from no version, so it has none
// that could expire, and whatever happened between two watches is read after all.
func (c *conn) watch(ctx context.Context, g *group, options metav1.ListOptions, stale chan<- struct{}, log *slog.Logger) {
	notify := func() {
		select {
		case stale <- struct{}{}:
		default:
		}
	}
	for failures := 0; ; {
		limited, cancel := context.WithTimeout(ctx, watchLife+rand.N(watchLife))
		w, err := c.cluster.Resource(g.resource).Namespace(g.Namespace).Watch(limited, options)
		if notify(); err == nil {
			for event := range w.ResultChan() {
				if notify(); event.Type == watch.Error {
					break
				}
			}
			w.Stop()
			failures = 0
		} else if failures++; failures == 1 && ctx.Err() == nil {
			log.Warn("cannot watch for changes; will keep trying", "error", err)
		}
		cancel()
		if !pause(ctx, backOff(failures)) {
			return
		}
	}
}

func (c *conn) endsProcess(next *api.AppConfig) bool {
	return local.Strategy(next) == schema.Shutdown && !c.mirrorRolls() && local.Needs(c.last, next) == local.Restart
}

func (c *conn) shutDown(ctx context.Context, log *slog.Logger) {
	c.mu.Lock()
	limit := c.last.GetReload().GetJitter().AsDuration()
	c.mu.Unlock()
	if !pause(ctx, rand.N(limit)) {
		return
	}
	log.Warn("the config has changed; shutting down")
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Signal(syscall.SIGTERM)
	}
	if err != nil {
		log.Error("cannot shut down", "error", err)
	}
}

// Report has nobody to tell: a pod may only read.
func (*conn) Report(context.Context, local.Role, string, uint64, error) {}

// Close has nothing to end: every call follows a context.
func (*conn) Close() {}
