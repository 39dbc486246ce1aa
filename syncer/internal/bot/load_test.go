package bot_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/forgetest"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/ledger"
	"github.com/resound/resound/syncer/rollout"
)

// The posts depend on the targets and not on the apps, which only make it slow.
var apps = flag.Int("apps", 2, "how many apps each of the sixty merges reaches")

const mysql = "resources/mysql.hcl"

func database(n int) string {
	return fmt.Sprintf(`resource "mysql" "main" { values = { host = "db%d.${idc}.${env}.example" } }`, n)
}

func nineTargets(apps int) files {
	all := files{mysql: database(0)}
	for _, env := range []string{"dev", "staging", "prod"} {
		all["resound.hcl"] += fmt.Sprintf("env %q {\n", env)
		for _, idc := range []string{"bj", "gz", "sh"} {
			all["resound.hcl"] += fmt.Sprintf("  idc %q { proxies = [\"%s.invalid:1\"] }\n", idc, idc)
		}
		all["resound.hcl"] += "}\n"
	}
	for n := range apps {
		all[fmt.Sprintf("apps/svc-%03d/app.hcl", n)] = `file "app.yaml" { values = { db = resource.mysql.main } }`
	}
	return all
}

// report gives every app one verdict, target by target, and passes on what the
// ledger makes of it, as a syncer does.
func (r *rig) report(fleet *renderer.Fleet, v rollout.Verdict) {
	for _, site := range fleet.Sites {
		wants, standings := r.book.Wants(site.Target), map[string]ledger.Standing{}
		for app, want := range wants.Apps {
			standings[app] = ledger.Standing{Digest: want.Digest, Verdict: v, AsOf: wants.AsOf}
		}
		r.book.Observe(site.Target, standings)
		updates, _ := r.book.Judge(time.Now())
		for _, u := range updates {
			r.bot.Poster.Post(u.Commit, u.Status, "")
		}
		r.bot.Judged()
		r.pass(time.Second)
	}
}

func TestSixtyMergesInAnHourStayUnder500Posts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		base := r.repo.Commit("Grow", nineTargets(*apps))
		before, err := renderer.Render(t.Context(), os.DirFS(r.repo.Dir))
		testkit.Must(t, err)
		r.book = ledger.New()
		r.book.Start(ledger.Step{Commit: base, Before: []*renderer.Result{{}}, After: before}, before.Fleet, time.Now())
		r.push(100, "Linger", files{search: conf("2")})

		start, merged := time.Now(), []schema.Commit{}
		for n := 1; n <= 60; n++ {
			head := r.push(n, "Change", files{mysql: database(n)})
			r.hint()
			r.pass(10 * time.Second)
			r.check(head, schema.Success, fmt.Sprintf("Changes %d apps in 9 targets", *apps))
			if body := r.comment(n, fmt.Sprintf("+  host: db%d.", n), "through resource mysql.main", "!Not everything fits").Body; strings.Count(body, "\n") > 150 {
				t.Fatalf("the comment is too long to read:\n%s", body)
			}

			r.fake.SetPull(forgetest.Pull{Number: n, Head: head, Merge: head, Subjects: []string{"Change"}})
			r.repo.Git("merge", "--quiet", "--ff-only", string(head))
			after, err := before.Update(t.Context(), os.DirFS(r.repo.Dir), []string{mysql})
			testkit.Must(t, err)
			r.book.Advance([]ledger.Step{{Commit: head, Base: base, Before: []*renderer.Result{before}, After: after}}, time.Now(), time.Now())
			base, before, merged = head, after, append(merged, head)
			r.hint()
			r.comment(n, "!Rolled out")
			for step := range 4 {
				r.report(after.Fleet, rollout.Verdict{State: schema.Pending, Detail: fmt.Sprint("step ", step)})
			}
			r.report(after.Fleet, rollout.Verdict{State: schema.Success, Hosts: map[string]bool{"web-1": true}, Level: schema.Written})
			r.pass(2 * time.Second)
			r.comment(n, "### Rolled out", "9/9 hosts written")
		}

		for n, commit := range merged {
			shown := r.fake.Statuses(commit)
			for _, s := range shown {
				if s.State != schema.Success || !strings.Contains(shown[schema.Context].Description, "9/9 hosts written") {
					t.Fatalf("merge %d is left with %v", n+1, shown)
				}
			}
		}
		if t.Log(r.fake.Writes(), "posts"); r.fake.Writes() >= 500 || r.fake.Rejected() > 0 || time.Since(start) > time.Hour {
			t.Errorf("%d posts in %s, and %d rejected", r.fake.Writes(), time.Since(start), r.fake.Rejected())
		}
	})
}
