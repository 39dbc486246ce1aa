package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

const nothingChanged = "nothing changed"

// A failure is final news, so it shows at once. An error may still clear, so it
// waits until nothing is pending.
var severity = []schema.State{"", schema.Success, schema.Error, schema.Pending, schema.Failure}

// A summary folds many verdicts into one line.
type summary struct {
	problems renderer.Diagnostics
	// worst is the first verdict of the worst state, and alike how many more have
	// that state.
	worst line
	alike int
	// apps and tally cover the successes. A tally of no hosts with uncounted set
	// comes from an earlier run, of which only the text is left.
	apps      map[string]bool
	tally     rollout.Tally
	uncounted bool
	open      bool
}

type line struct {
	state schema.State
	text  string
	// gated lines give way to the ones that they wait for.
	gated bool
}

func (s *summary) state() schema.State { return s.worst.state }

func (s *summary) add(app string, v rollout.Verdict) {
	s.weigh(line{v.State, app + ": " + v.Detail, v.Gated}, 0)
	s.count(map[string]bool{app: true}, rollout.Tally{})
}

// tallyOf counts a host once, however many of a target's changed apps it runs.
func tallyOf(changes map[string]*change) rollout.Tally {
	var lowest rollout.Tally
	confirmed := map[string]bool{}
	for _, ch := range changes {
		lowest = lowest.Add(rollout.Tally{Hosts: len(ch.verdict.Hosts), Level: ch.verdict.Level})
		for host, ok := range ch.verdict.Hosts {
			others, seen := confirmed[host]
			confirmed[host] = ok && (others || !seen)
		}
	}
	tally := rollout.Tally{Hosts: len(confirmed), Level: lowest.Level}
	for _, ok := range confirmed {
		if ok {
			tally.Confirmed++
		}
	}
	return tally
}

// keep stands in the status that an earlier run gave p.
func (s *summary) keep(p *part, open bool) {
	s.worst, s.uncounted, s.open = line{state: p.stored.State, text: p.stored.Description}, true, open
	for app := range p.changes {
		s.count(map[string]bool{app: true}, rollout.Tally{})
	}
}

// absorb adds one target to the whole.
func (s *summary) absorb(t schema.Target, part summary) {
	if part.state() == "" {
		return
	}
	l := part.worst
	if l.state != schema.Success {
		l.text = t.String() + ": " + l.text
	}
	s.weigh(l, part.alike)
	s.count(part.apps, part.tally)
	s.uncounted = s.uncounted || part.uncounted
}

func (s *summary) weigh(l line, alike int) {
	switch diff := slices.Index(severity, l.state) - slices.Index(severity, s.worst.state); {
	case diff > 0:
		s.worst, s.alike = l, alike
	case diff == 0:
		if s.alike += alike + 1; s.worst.gated && !l.gated {
			s.worst = l
		}
	}
}

func (s *summary) count(apps map[string]bool, tally rollout.Tally) {
	if s.apps == nil {
		s.apps = map[string]bool{}
	}
	maps.Copy(s.apps, apps)
	s.tally = s.tally.Add(tally)
}

func (s *summary) status(context string) schema.Status {
	l := s.worst
	switch {
	case len(s.problems) > 0:
		l = line{state: schema.Failure, text: s.problems[0].String() + more(len(s.problems)-1)}
	case l.state == "":
		l = line{state: schema.Success, text: nothingChanged}
	case l.state != schema.Success:
		l.text += more(s.alike)
	case s.uncounted && s.alike > 0:
		l.text = s.appNames() + ": confirmed in every target"
	case s.tally.Hosts > 0:
		l.text = s.appNames() + ": " + s.tally.String()
	case s.alike > 0:
		l.text = s.appNames() + ": retired"
	}
	return schema.Status{Context: context, State: l.state, Description: l.text}
}

func (s *summary) appNames() string {
	if len(s.apps) > 3 {
		return fmt.Sprintf("%d apps", len(s.apps))
	}
	return strings.Join(slices.Sorted(maps.Keys(s.apps)), ", ")
}

func more(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}
