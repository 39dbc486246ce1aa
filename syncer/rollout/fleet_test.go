package rollout_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

const app = "orders"

// tester is the part of testing.T that rapid.T has too.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A fleet plays the syncer's and the hosts' parts around the planner.
type fleet struct {
	t      tester
	policy schema.Policy
	needs  schema.Level
	wanted *rollout.Wanted
	head   schema.Head
	echoes map[string]schema.Echo
	now    time.Time
	out    rollout.Output

	// hosts are in rollout order. running is what each really runs.
	hosts   []string
	running map[string]schema.Digest
	frozen  map[string]bool
	// refuses says whether a host fails a bundle.
	refuses func(host string, d schema.Digest) bool
	touched map[schema.Digest][]string
	// restarts counts each host's, and restarted is the last that it acted on.
	restarts  map[string]int
	restarted map[string]schema.Serial
	// planned is called after every plan.
	planned func(rollout.Input)
}

func newFleet(t tester, hosts int, policy schema.Policy) *fleet {
	defaults := schema.DefaultPolicy()
	policy.ForgetAfter, policy.Timeout = cmp.Or(policy.ForgetAfter, defaults.ForgetAfter), cmp.Or(policy.Timeout, defaults.Timeout)
	f := &fleet{
		t: t, policy: policy, needs: schema.Written, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		echoes: map[string]schema.Echo{}, running: map[string]schema.Digest{}, frozen: map[string]bool{},
		refuses: func(string, schema.Digest) bool { return false }, touched: map[schema.Digest][]string{},
		restarts: map[string]int{}, restarted: map[string]schema.Serial{}, planned: func(rollout.Input) {},
	}
	for n := range hosts {
		f.join(fmt.Sprintf("web-%d", n+1))
	}
	return f
}

// running returns a fleet in which every host has confirmed "a".
func running(t tester, hosts int, policy schema.Policy) *fleet {
	f := newFleet(t, hosts, policy)
	f.commit("a")
	f.settle()
	return f
}

func (f *fleet) join(name string) {
	f.hosts = append(f.hosts, name)
	slices.SortFunc(f.hosts, func(a, b string) int { return cmp.Compare(schema.RankOf(app, a), schema.RankOf(app, b)) })
	f.echoes[name] = schema.Echo{App: app, Host: name, Level: schema.Unavailable, At: f.now}
}

func (f *fleet) commit(d schema.Digest) {
	f.now = f.now.Add(time.Millisecond)
	f.wanted = &rollout.Wanted{
		Release: schema.Release{Digest: d, Version: schema.Version("v" + d), Commit: schema.Commit("c" + d), Confirm: f.needs},
		Who:     "author", Policy: f.policy,
	}
	f.plan()
}

func (f *fleet) input() rollout.Input {
	return rollout.Input{App: app, Wanted: f.wanted, Head: f.head, Echoes: f.echoes, Now: f.now}
}

// plan stores the next head the way etcd would, and reports whether there was one.
func (f *fleet) plan() bool {
	in := f.input()
	if f.out = rollout.Plan(in); f.out.Next != nil {
		f.head = *f.out.Next
	}
	f.planned(in)
	return f.out.Next != nil
}

// act gives an operator's order, as a proxy would.
func (f *fleet) act(o rollout.Order) error {
	o.Who, o.Why = "ops", "incident"
	head, err := rollout.Act(f.head, f.echoes, o, f.now)
	if err == nil {
		f.head = head
	}
	return err
}

func (f *fleet) do(action schema.Action) {
	f.t.Helper()
	if err := f.act(rollout.Order{Action: action}); err != nil {
		f.t.Fatalf("%s: %v", action, err)
	}
}

// vanish stops a host, and marks its echo as a proxy would.
func (f *fleet) vanish(name string) {
	e := f.echoes[name]
	e.Gone = f.now
	f.echoes[name], f.frozen[name] = e, true
}

func (f *fleet) forget(name string) {
	f.hosts = slices.DeleteFunc(f.hosts, func(h string) bool { return h == name })
	f.echoes[name] = schema.Echo{App: app, Host: name, Level: schema.Left, At: f.now}
}

func (f *fleet) pass(d time.Duration) {
	f.now = f.now.Add(d)
	f.plan()
}

// work lets one host act on the head as an agent does, and reports whether it echoed.
func (f *fleet) work(name string) bool {
	r := f.head.For(name, f.running[name])
	if old := f.echoes[name]; f.frozen[name] || f.head.Serial == 0 || f.head.Retired || f.head.Behind(old.Lineage) || old.Answers(r) && old.Gone.IsZero() {
		return false
	}
	e := schema.Echo{App: app, Host: name, Serial: f.head.Serial, Lineage: f.head.Lineage, Digest: r.Digest, Level: r.Confirm, At: f.now}
	if f.running[name] != r.Digest && !slices.Contains(f.touched[r.Digest], name) {
		f.touched[r.Digest] = append(f.touched[r.Digest], name)
	}
	restart := r.Restart > f.restarted[name]
	if restart {
		f.restarts[name]++
		f.restarted[name] = r.Restart
	}
	e.Restart = f.restarted[name]
	if (f.running[name] != r.Digest || restart) && f.refuses(name, r.Digest) {
		e.Level, e.Stage, e.Reason = schema.Failed, schema.StageWrite, "disk full"
	} else {
		f.running[name] = r.Digest
	}
	e.Running = f.running[name]
	f.echoes[name] = e
	return true
}

// round lets every host act once, then plans. It returns how many hosts changed bundle.
func (f *fleet) round() (moved int, busy bool) {
	before := maps.Clone(f.running)
	for _, name := range f.hosts {
		busy = f.work(name) || busy
		if before[name] != f.running[name] {
			moved++
		}
	}
	return moved, f.plan() || busy
}

// settle runs until only time can change anything, and returns the most hosts
// that changed in one round.
func (f *fleet) settle() (widest int) {
	f.t.Helper()
	for range 10_000 {
		moved, busy := f.round()
		if widest = max(widest, moved); !busy {
			return widest
		}
	}
	f.t.Fatalf("the fleet never settles: %+v", f.head)
	return 0
}

func (f *fleet) says(state schema.State, detail string) {
	f.t.Helper()
	if v := f.out.Verdict; v.State != state || v.Detail != detail {
		f.t.Fatalf("verdict is %s %q, want %s %q", v.State, v.Detail, state, detail)
	}
}

// runs checks what the hosts run, one letter each, in rollout order.
func (f *fleet) runs(want string) {
	f.t.Helper()
	var got strings.Builder
	for _, name := range f.hosts {
		got.WriteString(cmp.Or(string(f.running[name]), "-"))
	}
	if got.String() != want {
		f.t.Fatalf("hosts run %s, want %s", got.String(), want)
	}
}

func (f *fleet) outcomes(want ...schema.Outcome) {
	f.t.Helper()
	var got []schema.Outcome
	for _, e := range f.head.History {
		got = append(got, e.Outcome)
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("history has %v, want %v", got, want)
	}
}

func hosts(n int) schema.Amount   { return schema.Amount{Hosts: n} }
func percent(n int) schema.Amount { return schema.Amount{PerMillion: n * 10_000} }

func refusing(d schema.Digest, names ...string) func(string, schema.Digest) bool {
	return func(host string, got schema.Digest) bool {
		return got == d && (names == nil || slices.Contains(names, host))
	}
}
