package forge

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/resound/resound/schema"
)

// A Poster brings commit statuses and comments to the forge in the background, inside its
// limits and through its outages. It is safe for concurrent use.
type Poster struct {
	client    *Client
	log       *slog.Logger
	delivered func(schema.Commit)
	wake      chan struct{}

	mu      sync.Mutex
	commits map[schema.Commit]*ledger
	queue   []*ledger // those not yet reported as delivered, oldest first
	threads []*thread
	budget  *budget
	repeats budget    // the tries of refused statuses that failed again
	resume  time.Time // no call is made before this
	// accepted counts the statuses that the forge has taken.
	accepted int

	// Only Run touches these.
	author   string   // empty until the forge is asked
	hopeless *failure // the last post that failed for a reason that will not pass
}

// A ledger holds the statuses of one commit.
type ledger struct {
	commit schema.Commit
	slots  []*slot // the whole commit's comes last
	// onForge has the descriptions that the forge showed when asked; nil before.
	onForge   map[string]string
	queued    bool
	forgotten bool
	// refusals counts the tries since the forge last took one of these statuses.
	refusals            int
	refusedSince, retry time.Time
}

func (l *ledger) idle() bool { return !slices.ContainsFunc(l.slots, (*slot).owed) }

func (l *ledger) slot(context string) *slot {
	i := slices.IndexFunc(l.slots, func(s *slot) bool { return strings.EqualFold(s.want.Context, context) })
	if i >= 0 {
		return l.slots[i]
	}
	if i = slices.IndexFunc(l.slots, (*slot).whole); i < 0 {
		i = len(l.slots)
	}
	l.slots = slices.Insert(l.slots, i, new(slot))
	return l.slots[i]
}

// NewPoster returns a Poster that does nothing until Run. Whenever a commit
// becomes Idle, Run calls delivered, if not nil, holding no lock.
func NewPoster(c *Client, log *slog.Logger, delivered func(schema.Commit)) *Poster {
	p := &Poster{client: c, log: log, delivered: delivered, wake: make(chan struct{}, 1), commits: map[schema.Commit]*ledger{}}
	if !c.isGitea() {
		p.budget = new(budget)
	}
	return p
}

// Post never blocks. s replaces any status of its context that is still
// waiting, and is skipped if the forge has it already. link may be empty.
func (p *Poster) Post(commit schema.Commit, s schema.Status, link string) {
	s.Description = describe(s.Description)
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.commits[commit]
	if l == nil {
		l = &ledger{commit: commit}
		p.commits[commit] = l
	}
	l.forgotten = false
	slot, want := l.slot(s.Context), line{Status: s, link: link}
	if slot.want == want {
		return
	}
	slot.want, slot.changed, slot.bare, slot.refused = want, time.Now(), false, false
	if !l.queued {
		l.queued = true
		p.queue = append(p.queue, l)
	}
	p.rouse()
}

func (p *Poster) rouse() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Idle reports whether every status of commit is posted or given up. The
// result of the whole commit is never given up.
func (p *Poster) Idle(commit schema.Commit) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.commits[commit]
	return l == nil || l.idle()
}

// Forget frees the memory of commit, once what it is owed has been delivered.
func (p *Poster) Forget(commit schema.Commit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.commits[commit]; l != nil && l.queued {
		l.forgotten = true
	} else {
		delete(p.commits, commit)
	}
}

// Run posts, one call at a time, until ctx ends.
func (p *Poster) Run(ctx context.Context) { p.work(ctx, func(bool) bool { return true }) }

// Flush stands in for Run in a program that ends. It posts all that is owed,
// and gives up at a failure that waiting would not mend.
func (p *Poster) Flush(ctx context.Context) error {
	p.work(ctx, func(owed bool) bool { return owed && p.hopeless == nil })
	if p.hopeless != nil {
		return p.hopeless
	}
	return context.Cause(ctx)
}

func (p *Poster) noteFailure(f *failure) {
	if !f.passing() {
		p.hopeless = f
	}
}

func (p *Poster) work(ctx context.Context, goOn func(owed bool) bool) {
	for ctx.Err() == nil {
		for _, commit := range p.dequeue() {
			if p.delivered != nil {
				p.delivered(commit)
			}
		}
		next, ok := p.next(time.Now())
		if !goOn(ok) {
			return
		}
		if ok && !next.at.After(time.Now()) {
			next.do(ctx)
			continue
		}
		var due <-chan time.Time
		if ok {
			due = time.After(time.Until(next.at))
		}
		select {
		case <-due:
		case <-p.wake:
		case <-ctx.Done():
		}
	}
}

// dequeue returns the commits that have become idle.
func (p *Poster) dequeue() (idle []schema.Commit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = slices.DeleteFunc(p.queue, func(l *ledger) bool {
		if !l.idle() {
			return false
		}
		idle, l.queued = append(idle, l.commit), false
		if l.forgotten {
			delete(p.commits, l.commit)
		}
		return true
	})
	return idle
}
