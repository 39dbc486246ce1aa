package forge

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/resound/resound/schema"
)

// A job is what to do about one slot, and the earliest time for it.
type job struct {
	ledger *ledger
	slot   *slot
	at     time.Time
	do     func(context.Context, *ledger, *slot)
}

// before orders jobs by time. Of those that are due, progress goes last and
// takes turns; the others keep the order of the queue.
func (j job) before(other job) bool {
	if !j.at.Equal(other.at) {
		return j.at.Before(other.at)
	}
	return other.slot.rank() == progress && (j.slot.rank() != progress || j.slot.posted.Before(other.slot.posted))
}

// next returns the first job, which may lie ahead, or false if nothing is owed.
func (p *Poster) next(now time.Time) (first job, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	promised := p.promised()
	for _, l := range p.queue {
		for _, s := range l.slots {
			if !s.owed() {
				continue
			}
			j := job{ledger: l, slot: s, at: latest(latest(now, p.resume), s.due()), do: p.send}
			if minute, hour := p.budget.opens(s.rank(), promised); s.rank() == targetResult && hour.After(now) {
				j.do = p.drop
			} else {
				j.at = latest(j.at, latest(minute, hour))
			}
			if !ok || j.before(first) {
				first, ok = j, true
			}
		}
	}
	return first, ok
}

// promised counts the pendings that the forge shows.
func (p *Poster) promised() (n int) {
	for _, l := range p.commits {
		for _, s := range l.slots {
			if s.shown == schema.Pending {
				n++
			}
		}
	}
	return n
}

func (p *Poster) send(ctx context.Context, l *ledger, s *slot) {
	p.mu.Lock()
	want, sent := s.want, s.want
	if s.bare {
		sent.Description, sent.link = "", ""
	}
	s.done = line{}
	p.mu.Unlock()

	f := p.client.createStatus(ctx, l.commit, sent)
	if f != nil && ctx.Err() == nil {
		p.report(ctx, f, l.commit, sent.Context)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	switch {
	case f == nil:
		p.budget.spend(now)
		s.done, s.shown, s.posted, s.failures = want, want.State, now, 0
		if want.State == schema.Pending {
			s.pendings++
		}
	case f.kind == refused:
		p.budget.spend(now)
		// It may be the text or the link, and a result is worth having without.
		if want == s.want && !s.bare && want.State != schema.Pending {
			s.bare = true
		} else {
			s.done = want
		}
	default:
		if f.kind == transient && s.shown == "" {
			s.shown = want.State // only the answer may have been lost
		}
		p.backOff(s, f)
	}
}

// drop gives up a target's result for want of budget, unless the forge shows an
// older status that it must replace: an earlier process may have posted one.
// Reads do not count against the limit on posts.
func (p *Poster) drop(ctx context.Context, l *ledger, s *slot) {
	var f *failure
	if l.onForge == nil { // which only Run touches
		if l.onForge, f = p.client.contexts(ctx, l.commit); f != nil && ctx.Err() == nil {
			p.report(ctx, f, l.commit, "")
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case f != nil && f.kind != refused && f.kind != denied:
		p.backOff(s, f)
	case l.onForge[strings.ToLower(s.want.Context)]:
		s.shown = schema.Pending
	default:
		s.done = s.want
	}
}

func (p *Poster) backOff(s *slot, f *failure) {
	s.failures++
	all, this := f.delays(s.failures)
	now := time.Now()
	p.resume, s.retry = now.Add(all), now.Add(this)
}

func (p *Poster) report(ctx context.Context, f *failure, commit schema.Commit, statusContext string) {
	level := slog.LevelError
	if f.kind == transient || f.kind == limited {
		level = slog.LevelWarn
	}
	p.log.Log(ctx, level, f.advice(), "commit", commit.Short(), "context", statusContext, "error", f.text)
}
