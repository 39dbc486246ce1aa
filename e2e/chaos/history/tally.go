package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Tally counts what histories hold, which shows how much a check had to go on.
type Tally struct {
	// faults are by kind.
	faults map[string]int

	commits, greens, reds, rollbacks, held, loaded, unread, searches, calms int
}

// Add counts one more history.
func (t *Tally) Add(events []Event) {
	if t.faults == nil {
		t.faults = map[string]int{}
	}
	ended := map[string]string{}
	for _, e := range events {
		switch {
		case e.Fault != nil:
			t.faults[e.Fault.Kind]++
		case e.Commit != nil:
			t.commits++
		case e.Status != nil && e.Status.Context == wholeContext:
			ended[e.Status.Commit] = e.Status.State
		case e.Answer != nil && e.Answer.Commit != "" && strings.HasPrefix(e.Answer.Text, "pinned"):
			t.rollbacks++
		case e.Held != nil:
			t.held++
		case e.Loaded != nil:
			t.loaded++
		case e.Unread != nil:
			t.unread++
		case e.Search != nil:
			t.searches++
		case e.Due != nil && e.Due.Goal == Settled:
			t.calms++
		}
	}
	for _, state := range ended {
		if state == success {
			t.greens++
		} else {
			t.reds++
		}
	}
}

func (t *Tally) String() string {
	var text strings.Builder
	total := 0
	for _, kind := range slices.Sorted(maps.Keys(t.faults)) {
		fmt.Fprintf(&text, "%6d  %s\n", t.faults[kind], kind)
		total += t.faults[kind]
	}
	fmt.Fprintf(&text, "%6d  faults in all, with %d calms\n", total, t.calms)
	fmt.Fprintf(&text, "%6d  commits (%d green, %d not) and %d rollbacks\n", t.commits, t.greens, t.reds, t.rollbacks)
	fmt.Fprintf(&text, "%6d  states of hosts read, %d gone before they could be; %d loads by apps\n", t.held, t.unread, t.loaded)
	fmt.Fprintf(&text, "%6d  searches for the secret", t.searches)
	return text.String()
}
