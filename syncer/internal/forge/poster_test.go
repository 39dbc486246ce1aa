package forge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/schema"
)

func TestOnlyTheNewestStatusGoesOutTargetsFirst(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		c := commit(1)
		r.Post(c, status(whole, schema.Pending, "0/2"), link)
		r.Post(c, status(whole, schema.Success, "2/2"), link)
		r.Post(c, status(bj, schema.Success, "1/1"), link)
		r.Post(c, status(sh, schema.Success, "1/1"), link)
		if r.Idle(c) {
			t.Error("idle before anything was posted")
		}
		r.pass(0)
		r.Post(c, status(whole, schema.Success, "2/2"), link)
		r.pass(time.Hour)
		r.wantPosts(bj+" success 1/1", sh+" success 1/1", "resound success 2/2")
		if !r.Idle(c) || !slices.Equal(r.announced, []schema.Commit{c}) || r.fake.Posts()[0].Link != link {
			t.Errorf("idle: %t, announced: %v, posts: %v", r.Idle(c), r.announced, r.fake.Posts())
		}
	})
}

func TestProgressIsPacedAndItsLastWordArrivesSoon(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for i := range 600 {
			r.Post(commit(1), status(whole, schema.Pending, fmt.Sprintf("%d/601 hosts", i)), link)
			r.pass(100 * time.Millisecond)
		}
		if n := len(r.fake.Posts()); n < 3 || n > 8 {
			t.Errorf("600 echoes in a minute made %d posts", n)
		}
		r.Post(commit(1), status(whole, schema.Pending, "waiting for web-7"), link)
		r.pass(3 * time.Second)
		if got := r.fake.Statuses(commit(1))[whole].Description; got != "waiting for web-7" {
			t.Errorf("the forge shows %q", got)
		}
	})
}

func TestForgetDeliversFirst(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Post(commit(1), status(whole, schema.Success, "one"), link)
		r.pass(0)
		r.Forget(commit(1))
		r.stop()
		r.stop = nil
		r.Post(commit(2), status(whole, schema.Success, "two"), link)
		r.Forget(commit(2))
		r.pass(0)
		r.wantPosts("resound success one", "resound success two")
		if len(r.commits)+len(r.queue) != 0 {
			t.Errorf("still remembered: %v, %v", r.commits, r.queue)
		}
	})
}

func TestDescriptionsAreMadeAcceptable(t *testing.T) {
	for text, want := range map[string]string{
		"a\r\n\tb\x00\x1b[0m\u202e": "a b [0m",
		"上海 🚀 \xff":                 "上海 \ufffd \ufffd",
		strings.Repeat("上", 140):    strings.Repeat("上", 140),
		strings.Repeat("🚀", 400):    strings.Repeat("\ufffd", 139) + "…",
	} {
		withRig(t, func(_ *testing.T, r *rig) {
			r.Post(commit(1), status(whole, schema.Failure, text), link)
			r.pass(0)
			r.wantPosts("resound failure " + want)
		})
	}
}
