package forge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit/forgetest"
	"github.com/resound/resound/schema"
)

func TestResultsOutlastASpellOfRefusals(t *testing.T) {
	for _, spell := range []time.Duration{3 * time.Second, 5 * time.Minute, 24 * time.Hour} {
		t.Run(spell.String(), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.postAll(1, schema.Pending, "0/1")
				r.pass(time.Second)
				r.fake.Fail(1000, forgetest.Fault{Code: 422, Only: "POST"})
				r.postAll(1, schema.Success, "done")
				r.Post(commit(2), status(CheckContext, schema.Success, "fine"), link)
				if r.pass(spell); r.Idle(commit(1)) || len(r.announced) != 1 {
					t.Fatalf("the commit passes for delivered: %v", r.announced)
				}
				r.fake.Fail(0, forgetest.Fault{})
				r.pass(min(12*spell, lastRepeat))
				r.wantEnded(1)
				if got, check := r.fake.Statuses(commit(1))[whole], r.fake.Statuses(commit(2))[CheckContext]; got.Description != "done" || check.Description != "fine" {
					t.Errorf("the forge shows %v and %v", got, check)
				}
			})
		})
	}
}

func TestCommitsThatTheForgeNeverKnowsCostLittleAndDelayNoOther(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for n := range 100 {
			r.Post(schema.Commit(fmt.Sprint("gone", n)), status(whole, schema.Success, "done"), link)
		}
		r.pass(2 * time.Hour)
		before := r.fake.Calls()
		for n := range 24 {
			r.fake.Fail(6, forgetest.Fault{Code: 422, Only: "POST /repos/acme/config/statuses/0"})
			r.Post(commit(n), status(whole, schema.Success, "done"), link)
			if r.pass(time.Hour); !r.Idle(commit(n)) || r.Idle("gone0") {
				t.Fatalf("idle: %t, and the unknown commit: %t", r.Idle(commit(n)), r.Idle("gone0"))
			}
		}
		if perHour := (r.fake.Calls() - before) / 24; perHour > 60 {
			t.Errorf("%d calls an hour", perHour)
		}
	})
}

func TestACommitThatAloneGets404Or500IsTriedEverMoreSlowly(t *testing.T) {
	for _, code := range []int{404, 500} {
		withRig(t, func(t *testing.T, r *rig) {
			r.fake.Fail(10_000, forgetest.Fault{Code: code, Only: "POST /repos/acme/config/statuses/" + string(commit(0))})
			r.Post(commit(0), status(whole, schema.Success, "done"), link)
			r.pass(time.Hour)
			r.Post(commit(1), status(whole, schema.Success, "done"), link)
			before := r.fake.Calls()
			if r.pass(24 * time.Hour); r.fake.Calls()-before > 25 || r.Idle(commit(0)) {
				t.Errorf("%d: %d calls in a day; idle: %t", code, r.fake.Calls()-before, r.Idle(commit(0)))
			}
			r.fake.Fail(0, forgetest.Fault{})
			r.pass(lastRepeat)
			r.wantEnded(0)
		})
	}
}

func TestACommentOutlastsASpellOfRefusals(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.fake.SetPull(forgetest.Pull{Number: 1, Head: commit(1)})
		r.fake.Fail(3, forgetest.Fault{Code: 422, Only: "POST"})
		r.Comment(1, func(string) (string, bool) { return "the outcome", false })
		r.pass(time.Minute)
		if got := r.fake.Comments(1); len(got) != 1 || !strings.HasSuffix(got[0].Body, "the outcome") {
			t.Errorf("the comments are %v", got)
		}
	})
}
