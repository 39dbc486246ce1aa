package bot_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit/forgetest"
	"github.com/resound/resound/schema"
)

func TestTheOutcomeIsAddedAfterEachKindOfMerge(t *testing.T) {
	const head = "refs/pull/1/head"
	for name, commands := range map[string][][]string{
		"merge":  {{"merge", "--no-ff", "--message", "Merge", head}},
		"squash": {{"merge", "--squash", head}, {"commit", "--message", "Both (#1)"}},
		"rebase": {{"cherry-pick", head + "~1", head}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.push(1, "First", files{orders: conf("2")})
				last := r.push(1, "Second", files{search: conf("3")})
				earlier := r.repo.Commit("Docs", files{"README.md": "hello"})
				r.hint()
				r.judge(earlier, schema.Failure, "not this one's")
				for _, args := range commands {
					r.repo.Git(args...)
				}
				merged := r.rev("main")
				r.hint() // the forge still lists it as open
				r.comment(1, "+2", "+3")

				r.fake.SetPull(forgetest.Pull{Number: 1, Head: last, Merge: merged, Subjects: []string{"First", "Second"}})
				r.judge(merged, schema.Pending, "search: 1/2 hosts written")
				r.hint()
				r.comment(1, "### Rolling out", "+2")

				r.stop()
				r.judge(merged, schema.Error, "search: no echo from web-2")
				r.restart()
				r.pass(time.Second)
				r.comment(1, "not confirmed", "`prod/bj` error: `search: no echo from web-2`", "+2", "!Rolling out", "!not this one's")

				r.judge(merged, schema.Success, "search: 2/2 hosts written")
				r.pass(time.Second)
				r.comment(1, "### Rolled out", merged.Short(), "+2", "!no echo")
				if name == "rebase" {
					r.judge(r.rev("main~1"), schema.Failure, "orders: check failed on web-1")
					r.pass(time.Second)
					r.comment(1, "### The rollout failed", "check failed on web-1", "2/2 hosts written")
				}

				writes := r.fake.Writes()
				r.restart()
				if r.pass(poll); r.fake.Writes() != writes {
					t.Error("a restart wrote the outcome again")
				}
			})
		})
	}
}

// How many posts a merge takes depends on its targets, and not on its apps.
func TestSixtyMergesInAnHourStayUnder500Posts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.push(100, "Linger", files{search: conf("2")})
		for n := 1; n <= 60; n++ {
			head := r.push(n, "Change", files{orders: conf(fmt.Sprint("v", n))})
			r.hint()
			r.pass(10 * time.Second)
			r.check(head, schema.Success, "")
			r.comment(n, fmt.Sprint("+v", n))

			r.fake.SetPull(forgetest.Pull{Number: n, Head: head, Merge: head, Subjects: []string{"Change"}})
			r.repo.Git("merge", "--quiet", "--ff-only", string(head))
			r.hint()
			for step, state := range []schema.State{schema.Pending, schema.Pending, schema.Pending, schema.Success} {
				status := schema.Status{State: state, Description: fmt.Sprint("step ", step)}
				for i := range 9 {
					status.Context = fmt.Sprint("resound/prod/idc", i)
					r.bot.Poster.Post(head, status, "")
				}
				status.Context = schema.Context
				r.bot.Poster.Post(head, status, "")
				r.judge(head, state, status.Description)
				r.pass(12 * time.Second)
			}
			r.comment(n, "### Rolled out")
			shown := r.fake.Statuses(head)
			for _, s := range shown {
				if s.State != schema.Success || shown[schema.Context].State != schema.Success {
					t.Fatalf("merge %d is left with %v", n, shown)
				}
			}
		}
		if t.Log(r.fake.Writes(), "posts"); r.fake.Writes() >= 500 || r.fake.Rejected() > 0 {
			t.Errorf("%d posts, and %d rejected", r.fake.Writes(), r.fake.Rejected())
		}
	})
}
