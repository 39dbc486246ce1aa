package syncer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/gitsource"
	"github.com/resound/resound/syncer/internal/ledger"
)

const (
	// recoveryPatience is how long a syncer with no clone waits for any IDC to say
	// where it left off, before it judges the tip as if it were the first commit.
	recoveryPatience = 5 * time.Second
	// stragglers is how long the other IDCs get once one has answered.
	stragglers = time.Second
	// fleetSearch is how far back a broken resound.hcl is looked past.
	fleetSearch = 100
)

type verdicts map[schema.Commit]schema.Verdict

// merge keeps the later copy of each verdict.
func (vs verdicts) merge(more verdicts) {
	for c, v := range more {
		if v.Updated.After(vs[c].Updated) {
			vs[c] = v
		}
	}
}

func (vs verdicts) oldestFirst() []schema.Verdict {
	return slices.SortedFunc(maps.Values(vs), func(a, b schema.Verdict) int { return a.Judged.Compare(b.Judged) })
}

// recover finds the commit that was judged last, from the verdicts in the IDCs.
// It works from the clone alone while git is down, so rollouts go on.
func (f *follower) recover(ctx context.Context) error {
	_, fetchErr := f.source.Fetch(ctx)
	tip, ok := f.source.Tip()
	if !ok {
		return fetchErr
	}
	fleet, err := f.lastFleet(tip)
	if err != nil {
		return err
	}
	stored, answered := f.readVerdicts(ctx, fleet)
	var last gitsource.Info
	var judged time.Time
	if !answered && fleet != nil {
		// If that commit turns out to have no verdict, fillGaps gives it one.
		if last, err = f.source.Commit(f.cloned); err == nil {
			judged = f.started.Round(0).UTC()
		} else if last = (gitsource.Info{}); time.Since(f.started) < recoveryPatience {
			return errors.New("no IDC has answered yet")
		}
	}
	for _, v := range stored.oldestFirst() {
		judged = v.Judged
		if info, err := f.source.Commit(v.Commit); err == nil {
			last = info
		}
	}
	start, err := f.step(ctx, rendered{result: &renderer.Result{}}, last)
	if err != nil {
		return err
	}
	if err := f.prepare(ctx, start.After); err != nil {
		return err
	}
	f.ledger.Start(start, fleet, judged)
	f.setTip(rendered{last.Hash, start.After})
	f.setSites(ctx, fleet)
	if err := f.takeUp(ctx, stored); err != nil {
		return err
	}
	// A run with a wrong --dir finds no IDC, and leaves the forge saying failure.
	if v := stored[tip]; v.Done {
		f.ledger.Repeat(tip)
	}
	return nil
}

// fillGaps judges the commits that an earlier process left without a stored
// verdict, as it does when no IDC answers.
func (f *follower) fillGaps(ctx context.Context) error {
	var gap []gitsource.Info
	for next, seen := f.tip.commit, 0; next != "" && seen < schema.MaxVerdicts; seen++ {
		info, err := f.source.Commit(next)
		if err != nil {
			return err
		}
		next = info.Parent
		before, judged := f.ledger.Verdict(info.Hash)
		if !judged {
			gap = append(gap, info)
			continue
		}
		for i, missed := range slices.Backward(gap) {
			v := schema.Verdict{Commit: missed.Hash, Base: missed.Parent, Judged: before.Judged.Add(time.Duration(len(gap) - i))}
			if err := f.resume(ctx, v); err != nil {
				return err
			}
		}
		gap = nil
	}
	if len(gap) > 0 && gap[0].Hash == f.cloned {
		return f.resume(ctx, schema.Verdict{Commit: f.cloned, Judged: f.started.Round(0).UTC()})
	}
	return nil
}

// lastFleet returns the newest resound.hcl that renders, or nil.
func (f *follower) lastFleet(commit schema.Commit) (*renderer.Fleet, error) {
	for range fleetSearch {
		tree, err := f.source.Tree(commit)
		if err != nil {
			return nil, err
		}
		if fleet, _, err := renderer.LoadFleet(tree); fleet != nil || err != nil {
			return fleet, err
		}
		info, err := f.source.Commit(commit)
		if err != nil || info.Parent == "" {
			return nil, err
		}
		commit = info.Parent
	}
	return nil, nil
}

// readVerdicts asks every target, since one that was cut off has old copies.
func (f *follower) readVerdicts(ctx context.Context, fleet *renderer.Fleet) (stored verdicts, answered bool) {
	stored = verdicts{}
	if fleet == nil {
		return stored, false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, s := range fleet.Sites {
		route := f.route(s)
		route.VerdictsOnly = true
		wg.Go(func() {
			session, err := route.Open(ctx)
			if err != nil {
				return // its site will say so
			}
			session.Close()
			time.AfterFunc(stragglers, cancel)
			mu.Lock()
			defer mu.Unlock()
			stored.merge(session.State.Verdicts)
			answered = true
		})
	}
	wg.Wait()
	return stored, answered
}

// found hands the follower the verdicts that a target held when it answered.
func (s *Syncer) found(stored verdicts) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unread.merge(stored)
	s.answered = true
}

func (s *Syncer) takeUnread() (_ verdicts, answered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.unread
	s.unread = verdicts{}
	return taken, s.answered
}

// takeUp gives the ledger the stored verdicts that it does not know.
func (f *follower) takeUp(ctx context.Context, stored verdicts) error {
	for _, v := range stored.oldestFirst() {
		if _, known := f.ledger.Verdict(v.Commit); known {
			continue
		}
		if err := f.resume(ctx, v); err != nil {
			f.found(stored)
			return err
		}
	}
	return nil
}

func (f *follower) resume(ctx context.Context, v schema.Verdict) error {
	if v.Done {
		f.ledger.Remember(v)
		return nil
	}
	step, err := f.stepOf(ctx, v)
	switch {
	case errors.Is(err, gitsource.ErrUnknown):
		f.ledger.Remember(v)
	case err != nil:
		return err
	default:
		f.ledger.Resume(step, v)
	}
	return nil
}

func (f *follower) stepOf(ctx context.Context, v schema.Verdict) (ledger.Step, error) {
	info, err := f.source.Commit(v.Commit)
	if err != nil {
		return ledger.Step{}, err
	}
	base, err := f.render(ctx, f.tip, v.Base)
	if errors.Is(err, gitsource.ErrUnknown) {
		base, err = f.render(ctx, f.tip, "")
	}
	if err != nil {
		return ledger.Step{}, err
	}
	return f.step(ctx, base, info)
}
