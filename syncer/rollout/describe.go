package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/resound/resound/schema"
)

// A Tally is how many hosts confirmed, and the lowest level among them.
type Tally struct {
	Confirmed, Hosts int
	Level            schema.Level
}

// Add sums two tallies.
func (t Tally) Add(u Tally) Tally {
	if t.Hosts == 0 || u.Hosts > 0 && t.Level.Reaches(u.Level) {
		t.Level = u.Level
	}
	return Tally{t.Confirmed + u.Confirmed, t.Hosts + u.Hosts, t.Level}
}

func (t Tally) String() string {
	return fmt.Sprintf("%d/%d hosts %s", t.Confirmed, t.Hosts, words(t.Level))
}

func words(l schema.Level) string { return strings.ReplaceAll(string(l), "_", " ") }

func success(c count, hosts []host) Verdict {
	v := Verdict{State: schema.Success, Detail: c.tally(hosts).String(), Hosts: make(map[string]bool, len(hosts)), Level: c.level}
	for _, h := range hosts {
		v.Hosts[h.name] = false
	}
	for _, h := range c.confirmed {
		v.Hosts[h.name] = true
	}
	return v
}

func (c count) tally(hosts []host) Tally { return Tally{len(c.confirmed), len(hosts), c.level} }

// list keeps a description short enough for a commit status.
func list(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func by(n *schema.Note) string {
	if n.Why == "" {
		return "by " + n.Who
	}
	return fmt.Sprintf("by %s: %s", n.Who, n.Why)
}

func describeFailure(failed []host) string {
	first := slices.MinFunc(failed, func(a, b host) int { return cmp.Compare(a.name, b.name) }).echo
	text := fmt.Sprintf("%s failed on %s", cmp.Or(first.Stage, "release"), list(names(failed)))
	if first.Reason != "" {
		text += ": " + first.Reason
	}
	return text
}

// withOutcome puts the outcome before the reason, which is the part that a
// forge's length limit cuts.
func withOutcome(failure, outcome string) string {
	what, why, ok := strings.Cut(failure, ": ")
	if !ok {
		return what + "; " + outcome
	}
	return fmt.Sprintf("%s; %s (%s)", what, outcome, why)
}

// describeSilence tells hosts that said nothing from those that stopped short.
func describeSilence(silent []host, r schema.Release) string {
	mute := slices.DeleteFunc(slices.Clone(silent), func(h host) bool { return h.echo.Answers(r) && h.echo.Level != schema.Unavailable && !h.vanished })
	if len(mute) > 0 {
		return "no echo from " + list(names(mute))
	}
	return fmt.Sprintf("not %s on %s", words(r.Confirm), list(names(silent)))
}

func describeShortage(have, need int) string {
	if have == 0 {
		return "no hosts"
	}
	return fmt.Sprintf("only %d of the %d hosts that min_hosts asks for", have, need)
}
