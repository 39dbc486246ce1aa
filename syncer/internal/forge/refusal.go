package forge

import (
	"slices"
	"time"
)

// A forge refuses the statuses of a commit that it does not know, which may last
// a second or for ever. So one result of each such commit is tried again, ever
// more slowly, and the others follow once the forge takes any.
const (
	firstRepeat, lastRepeat = 5 * time.Second, 6 * time.Hour
	// A result that nobody waits for is given up after this many refusals.
	maxRefusals = 6
	// Gitea answers 404 or 500 instead. A status that has failed so often, and
	// still does while others pass, counts as refused.
	singledOut = 8
)

// refuse takes a 422 for sent, which is the state alone if s.bare is set.
func (p *Poster) refuse(l *ledger, s *slot, sent line, now time.Time) {
	switch awaited := s.whole() || s.shown != "" || s.check() && !l.forgotten; {
	case sent != s.want || !sent.ended():
		s.done = sent
	case !s.bare:
		s.bare = true // it may be the text or the link, and a result is worth having without
	case awaited || l.refusals < maxRefusals:
		p.postpone(l, s, now)
	default:
		s.done = sent
	}
}

func (p *Poster) postpone(l *ledger, s *slot, now time.Time) {
	if s.refused {
		p.repeats.spend(now)
	}
	if l.refusals == 0 {
		l.refusedSince = now
	}
	if s.refused || l.refusals == 0 {
		l.refusals++
		l.retry = now.Add(doubled(firstRepeat, l.refusals, lastRepeat))
	}
	s.refused, s.bare = true, false
}

// spurned reports whether f is about this status, and not about the forge.
func (p *Poster) spurned(s *slot, f *failure) bool {
	return (f.kind == transient || f.kind == denied) && (s.refused || s.failures >= singledOut && p.accepted > s.acceptedBefore)
}

// probe is the one refused status of l that is tried again: the whole's, if it is one.
func (l *ledger) probe() *slot {
	for _, s := range slices.Backward(l.slots) {
		if s.refused && s.owed() {
			return s
		}
	}
	return nil
}

// repeatAt bounds what all refused commits together take from the budget. Most
// of that is kept for the recent ones, so hopeless ones crowd out no other.
func (p *Poster) repeatAt(l *ledger, now time.Time) time.Time {
	const recent, old = 30, 10 // failed tries an hour
	switch {
	case l.refusals == 0:
		return time.Time{}
	case now.Sub(l.refusedSince) < time.Hour:
		return latest(l.retry, p.repeats.below(recent, time.Hour))
	}
	return latest(l.retry, p.repeats.below(old, time.Hour))
}
