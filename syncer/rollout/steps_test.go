package rollout_test

import (
	"testing"
	"time"

	"github.com/resound/resound/schema"
)

var stepped = schema.Policy{Steps: []schema.Amount{hosts(1), percent(25), percent(100)}, Bake: time.Minute}

func TestAFirstReleaseGoesToAllAtOnce(t *testing.T) {
	running(t, 10, stepped).runs("aaaaaaaaaa")
}

func TestStepsBake(t *testing.T) {
	f := running(t, 10, stepped)
	f.commit("b")
	f.settle()
	f.runs("baaaaaaaaa")
	f.says(schema.Pending, "step 1/3, 1/10 hosts written; baking for 1m0s")
	f.pass(time.Minute - 1)
	f.settle()
	f.runs("baaaaaaaaa")
	f.pass(1)
	f.settle()
	f.runs("bbbaaaaaaa") // 25% rounds up
	f.pass(time.Minute)
	f.settle()
	f.says(schema.Success, "10/10 hosts written")
	if len(f.head.Layers) != 0 || f.head.Stable.Digest != "b" {
		t.Fatalf("the stack did not collapse: %+v", f.head.Stack)
	}
}

func TestAStepThatAddsNoHostIsSkipped(t *testing.T) {
	f := running(t, 2, stepped)
	f.commit("b")
	f.settle()
	f.pass(time.Minute)
	f.settle()
	f.says(schema.Success, "2/2 hosts written")
}

func TestANewerCommitStartsAtTheCanaryAgain(t *testing.T) {
	f := running(t, 10, stepped)
	f.commit("b")
	f.settle()
	f.pass(time.Minute)
	f.settle()
	f.commit("c")
	f.settle()
	f.runs("cbbaaaaaaa")

	f.commit("b")
	f.settle()
	f.runs("bbbaaaaaaa")
}

func TestBatchBoundsHostsInFlightBothWays(t *testing.T) {
	f := running(t, 10, schema.Policy{Batch: 3})
	f.refuses = refusing("b", f.hosts[9])
	f.commit("b")
	if widest := f.settle(); widest != 3 {
		t.Fatalf("up to %d hosts changed at once, want 3", widest)
	}
	if len(f.touched["b"]) != 10 {
		t.Fatalf("b reached only %v", f.touched["b"])
	}
	f.runs("aaaaaaaaaa")
}

func TestTolerate(t *testing.T) {
	f := running(t, 10, schema.Policy{Tolerate: percent(29)})
	f.refuses, f.frozen[f.hosts[1]] = refusing("b", f.hosts[0]), true
	f.commit("b")
	f.settle()
	f.says(schema.Pending, "8/10 hosts written; waiting for "+f.hosts[1])
	f.pass(f.out.Wake.Sub(f.now))
	f.says(schema.Success, "8/10 hosts written")

	f.refuses = refusing("c", f.hosts[0], f.hosts[2])
	f.commit("c")
	f.settle()
	f.pass(time.Hour)
	f.says(schema.Error, "no echo from "+f.hosts[1]) // 29% of 10 rounds down
}

func TestACanaryThatDiesWhileItBakesStopsTheRollout(t *testing.T) {
	f := running(t, 3, stepped)
	f.ship("b")
	f.vanish(f.hosts[0])
	f.pass(time.Hour)
	f.settle()
	f.runs("baa")
	f.says(schema.Error, "no echo from "+f.hosts[0])

	f.frozen[f.hosts[0]] = false
	f.settle()
	f.says(schema.Pending, "step 1/3, 1/3 hosts written; baking for 1m0s")
}

func TestAHostThatAReleaseKillsKeepsItsPlaceInTheBatch(t *testing.T) {
	f := running(t, 3, schema.Policy{Batch: 1})
	f.commit("b")
	f.vanish(f.hosts[0])
	f.pass(time.Hour)
	f.settle()
	f.runs("aaa")
}
