package client

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/resound/resound/agent/internal/feed"
	"github.com/resound/resound/agent/local"
	"github.com/resound/resound/schema/api"
)

// A follower is the one goroutine that changes a Config.
type follower[T any] struct {
	*Config[T]
	Options[T]
	conn   feed.Conn
	latest chan *api.AppConfig

	// have is in use, and want is the agent's newest.
	have, want *api.AppConfig
	// answered is the version that reports are about; refusal is nil if it is in use.
	answered string
	refusal  error
	// due fires when want has waited out its jitter.
	due        <-chan time.Time
	restarting bool
}

func (f *follower[T]) start(ctx context.Context) (err error) {
	if f.want, err = f.conn.Await(ctx, false, f.Log); err != nil {
		return err
	}
	if err := f.take(); err != nil {
		f.conn.Report(ctx, local.App, f.want.GetVersion(), f.want.GetRestart(), err)
		return fmt.Errorf("version %s: %w", f.want.GetVersion(), err)
	}
	return nil
}

func (f *follower[T]) run(ctx context.Context) {
	for {
		select {
		case f.want = <-f.latest:
			if local.Needs(f.have, f.want) == local.Nothing {
				f.apply(ctx)
			} else if f.due == nil {
				f.due = time.After(local.Jitter(f.want))
			}
		case <-f.due:
			f.apply(ctx)
		case <-f.healthChanged:
			f.report(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (f *follower[T]) apply(ctx context.Context) {
	f.due = nil
	if local.Needs(f.have, f.want) == local.Restart {
		if !f.restarting && !local.AgentStops(f.want) && os.Getenv(local.SupervisedVariable) == "" {
			f.Log.Warn("the config needs a restart", "version", f.want.GetVersion())
			f.restarting = true
			close(f.restart)
		}
		return
	}
	f.answered = f.want.GetVersion()
	if f.refusal = f.take(); f.refusal != nil {
		f.Log.Warn("refused a config", "version", f.answered, "reason", f.refusal)
	}
	f.report(ctx)
}

func (f *follower[T]) report(ctx context.Context) {
	if f.answered != "" {
		f.conn.Report(ctx, local.App, f.answered, f.have.GetRestart(), cmp.Or(f.refusal, *f.health.Load()))
	}
}

// take puts want in use, or changes nothing.
func (f *follower[T]) take() error {
	old := f.current.Load()
	next := &Snapshot[T]{Version: f.want.GetVersion(), Files: f.want.GetFiles(), Source: f.want.GetSource()}
	if at := f.want.GetCurrentAt(); at != nil {
		next.CurrentAt = at.AsTime()
	}
	if old != nil && old.Version == next.Version {
		next.Values = old.Values
	} else if err := f.vet(old, next); err != nil {
		return err
	}
	// A rollback may lower the counter, but the process is no older for it.
	f.want.Restart = max(f.want.GetRestart(), f.have.GetRestart())
	f.have = f.want
	f.current.Store(next)
	return nil
}

func (f *follower[T]) vet(old, next *Snapshot[T]) (err error) {
	// One bad value must not take down every host that it reaches.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	if f.Defaults != nil {
		next.Values = f.Defaults()
	}
	if err := decode([]byte(f.want.GetValues()), &next.Values); err != nil || f.OnChange == nil {
		return err
	}
	return f.OnChange(old, next)
}
