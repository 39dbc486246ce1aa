package syncer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/gitsource"
	"github.com/resound/resound/syncer/internal/ledger"
)

// A follower is the one goroutine that reads git and renders.
type follower struct {
	*Syncer
	// tip is the commit judged last. Its result is nil until recovery is over.
	tip     rendered
	failure string
	// cloned is the tip that an earlier process fetched last, and started when
	// this one began.
	cloned  schema.Commit
	started time.Time
	// complete means that the commits before the start have been checked for gaps.
	complete bool
}

// A rendered with no commit stands for the time before the first.
type rendered struct {
	commit schema.Commit
	result *renderer.Result
}

func (f *follower) run(ctx context.Context) {
	f.cloned, _ = f.source.Tip()
	f.started = time.Now()
	retry := backoff.NewExponentialBackOff()
	retry.MaxInterval = f.cfg.Poll
	for {
		pause := f.cfg.Poll
		if err := f.round(ctx); ctx.Err() != nil {
			return
		} else if err != nil {
			f.failed(err)
			pause = min(pause, retry.NextBackOff())
		} else {
			f.recovered()
			retry.Reset()
		}
		select {
		case <-f.fetch:
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// round fetches once, and judges what is new.
func (f *follower) round(ctx context.Context) error {
	if f.tip.result == nil {
		if err := f.recover(ctx); err != nil {
			return err
		}
	}
	// Taken first, so that the fetch brings any commit that they name.
	stored, answered := f.takeUnread()
	began := time.Now()
	tip, err := f.source.Fetch(ctx)
	if err == nil {
		err = f.advance(ctx, tip, began)
	}
	if err != nil {
		f.ledger.GitDown()
	}
	err = errors.Join(err, f.takeUp(ctx, stored))
	if err == nil && answered && !f.complete {
		err = f.fillGaps(ctx)
		f.complete = err == nil
	}
	f.wakeSites()
	f.judge.raise()
	return err
}

func (f *follower) failed(err error) {
	if errors.Is(err, gitsource.ErrDamaged) {
		err = errors.Join(err, f.source.Reset())
	}
	if err.Error() != f.failure {
		f.log.Error("cannot follow the branch", "error", err)
	}
	f.failure = err.Error()
}

func (f *follower) recovered() {
	if f.failure != "" {
		f.log.Info("following the branch again")
	}
	f.failure = ""
}

// advance judges the commits up to tip, and makes tip what the sites want.
func (f *follower) advance(ctx context.Context, tip schema.Commit, fetched time.Time) error {
	news, err := f.news(tip)
	if err != nil {
		return err
	}
	steps := make([]ledger.Step, len(news))
	last := f.tip
	for i, info := range news {
		if steps[i], err = f.step(ctx, last, info); err != nil {
			return err
		}
		last = rendered{info.Hash, steps[i].After}
		f.log.Info("rendered", "commit", info.Hash.Short(), "author", info.Author)
	}
	if len(steps) > 0 {
		if err := f.prepare(ctx, last.result); err != nil {
			return err
		}
	}
	f.ledger.Advance(steps, fetched, time.Now())
	f.setTip(last)
	f.setSites(ctx, last.result.Fleet)
	return nil
}

func (f *follower) setTip(tip rendered) {
	f.tip = tip
	f.shown.Store(&tip)
}

// news returns tip and its first-parent ancestors that have no verdict, oldest
// first. Where they lead to no judged commit, as on a first run or after a push
// of unrelated history, tip alone is news.
func (f *follower) news(tip schema.Commit) ([]gitsource.Info, error) {
	if tip == f.tip.commit {
		return nil, nil
	}
	var chain []gitsource.Info
	for next := tip; next != "" && len(chain) < schema.MaxVerdicts; {
		info, err := f.source.Commit(next)
		if err != nil {
			return nil, err
		}
		chain, next = append(chain, info), info.Parent
		if _, judged := f.ledger.Verdict(next); judged || next != "" && next == f.tip.commit {
			slices.Reverse(chain)
			return chain, nil
		}
		if f.tip.commit == "" {
			break
		}
	}
	return chain[:1], nil
}

// step renders a commit beside base and, after a force-push, beside its parent
// too: rewording a commit must not make green what it changed.
func (f *follower) step(ctx context.Context, base rendered, info gitsource.Info) (ledger.Step, error) {
	after, err := f.render(ctx, base, info.Hash)
	step := ledger.Step{
		Commit: info.Hash, Base: base.commit, Who: clip(info.Author), Why: clip(info.Subject),
		Before: []*renderer.Result{base.result}, After: after.result,
	}
	if err != nil || base.commit == "" || base.commit == info.Parent {
		return step, err
	}
	parent, err := f.render(ctx, after, info.Parent)
	step.Before = append(step.Before, parent.result)
	return step, err
}

// clip keeps a commit's text from swelling every head that lists it.
func clip(s string) string { return fmt.Sprintf("%.120s", s) }

// render renders only what differs from near.
func (s *Syncer) render(ctx context.Context, near rendered, commit schema.Commit) (rendered, error) {
	if commit == "" {
		return rendered{result: &renderer.Result{}}, nil
	}
	tree, err := s.source.Tree(commit)
	if err != nil {
		return rendered{}, err
	}
	var result *renderer.Result
	// A clone that was made again lacks the commits that a force-push dropped.
	switch changed, diffErr := s.source.Changed(near.commit, commit); {
	case near.commit == "" || errors.Is(diffErr, gitsource.ErrUnknown):
		result, err = renderer.Render(ctx, tree)
	case diffErr != nil:
		err = diffErr
	default:
		result, err = near.result.Update(ctx, tree, changed)
	}
	if err != nil {
		return rendered{}, fmt.Errorf("render %s: %w", commit.Short(), err)
	}
	return rendered{commit, result}, nil
}

func (f *follower) prepare(ctx context.Context, result *renderer.Result) error {
	if f.cfg.Prepare == nil || result.Fleet == nil {
		return nil
	}
	return f.cfg.Prepare(ctx, result)
}
