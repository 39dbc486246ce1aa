package formats_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/store"
)

// canary is the host that the rollout's first step has reached.
func canary() string {
	if schema.RankOf("rolling", "web-1") < schema.RankOf("rolling", "web-2") {
		return "web-1"
	}
	return "web-2"
}

// requireFleet asks the proxy for what the sample's operator would remember.
func (s sample) requireFleet(d idc) {
	s.Helper()
	d.await("pins", 0, "pinned", "on-call", "pool exhausted")
	d.ask("status --hosts").Exits(0, "web-1", "web-2", "kubernetes", pod, "check failed on")
	d.ask("history rolling").Exits(0, "confirmed", "rolling")
	d.ask("wait "+string(headIn(s, s.records(), "orders").Stable.Commit)).Exits(0, "resound success")
}

// A field that was renamed would be dropped in silence.
func TestNoRecordLosesAField(t *testing.T) {
	eachFormat(t, func(s sample) {
		recode := map[store.Kind]func([]byte) ([]byte, error){
			store.Stacks: recode[schema.Stack], store.Bundles: recode[schema.Bundle], store.Heads: recode[schema.Head],
			store.Echoes: recode[schema.Echo], store.Verdicts: recode[schema.Verdict],
		}
		kinds := map[store.Kind]bool{}
		for name, value := range s.records() {
			key, _ := store.ParseKey(name)
			again, err := recode[key.Kind]([]byte(value))
			testkit.Must(s, err)
			if kinds[key.Kind] = true; !sameRecord(value, string(again)) {
				s.Errorf("%s was\n%s\nand becomes\n%s", name, value, again)
			}
		}
		if len(kinds) != len(recode) {
			s.Errorf("the sample has only %v", kinds)
		}
	})
}

func recode[R schema.Record](encoded []byte) ([]byte, error) {
	r, err := schema.Decode[R](encoded)
	return schema.Encode(r), err
}

func sameRecord(a, b string) bool {
	var x, y struct{ Record map[string]any }
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

func TestAProxyRefillsAnEmptyEtcdFromItsCopy(t *testing.T) {
	eachFormat(t, func(s sample) {
		d, etcd := idcWith(s, nil)
		d.startProxy(s.unpack("proxy"), "--etcd", d.etcd).Await(func() error {
			got := recordsIn(s, etcd)
			for key, want := range s.records() {
				// The proxy notes in each echo that its host is gone.
				if got[key] == "" || !strings.HasPrefix(key, prefix+"echoes/") && !sameRecord(got[key], want) {
					return fmt.Errorf("%s is %q, want %q", key, got[key], want)
				}
			}
			return nil
		})
		s.requireFleet(d)
	})
}

func TestAProxyOpensItsEmbeddedEtcd(t *testing.T) {
	eachFormat(t, func(s sample) {
		d, state := newIDC(s), s.TempDir()
		testkit.Must(s, os.Rename(s.unpack("embedded-etcd"), filepath.Join(state, "etcd")))
		d.startProxy(state, "--embed-etcd", testkit.FreeAddr(s))
		s.requireFleet(d)
	})
}

// checkout returns the config repository with its history.
func (s sample) checkout() *gittest.Repo {
	work := gittest.New(s)
	work.Git("pull", "--quiet", s.path("history.bundle"), "main")
	return work
}

func TestAnUpgradedFleetFinishesItsRolloutAndMovesNothingElse(t *testing.T) {
	eachFormat(t, func(s sample) {
		before := s.records()
		d, etcd := idcWith(s, before)
		d.startProxy(s.TempDir(), "--etcd", d.etcd)
		s.requireFleet(d)

		roots := map[string]string{}
		for _, name := range []string{"web-1", "web-2"} {
			roots[name] = s.unpack(name + "-root")
			if got := readFile(s, filepath.Join(roots[name], "rolling/conf")); (got == "second") != (name == canary()) {
				s.Errorf("%s was left on %q, but the canary is now %s", name, got, canary())
			}
			d.newAgent(name, s.unpack(name+"-state"), roots[name]).Start()
		}
		work := s.checkout()
		rolling, fleet := work.Git("rev-parse", "HEAD"), filepath.Join(work.Dir, "resound.hcl")
		edit(s, fleet, `proxies = [`, fmt.Sprintf(`proxies = [%q] } # was `, d.proxy))
		moved := work.Commit("Move the proxy", nil)
		d.newSyncer(work.Dir, s.unpack("syncer")).Start()
		d.await("wait "+rolling, 0, "rolling: 2/2 hosts written")
		d.await("wait "+string(moved), 0, "nothing changed")

		for _, root := range roots {
			for app, want := range map[string]string{"rolling": "second", "pinned": "first", "refused": "first"} {
				if got := readFile(s, filepath.Join(root, app, "conf")); got != want {
					s.Errorf("%s has %q in %s, want %q", app, got, root, want)
				}
			}
		}
		after := recordsIn(s, etcd)
		for _, app := range []string{"orders", "pinned", "refused", "cart"} {
			if was, is := headIn(s, before, app), headIn(s, after, app); was.Top() != is.Top() || !reflect.DeepEqual(was.Pin, is.Pin) {
				s.Errorf("%s went from %+v to %+v", app, was, is)
			}
		}
	})
}

func newDev(t testing.TB, repo, state string) *proc.Process {
	identity, _ := key(t)
	return proc.New(t, "dev", proc.Program(t, "resound"), "-C", repo, "dev", "--state", state, "--hosts", "1", "--identity", identity, "--var", "shard=7")
}

func TestDevGoesOnFromItsState(t *testing.T) {
	eachFormat(t, func(s sample) {
		work, state := s.checkout(), s.unpack("dev")
		newDev(s, work.Dir, state).Start().AwaitLog(work.Git("rev-parse", "HEAD") + " resound success")
		// A fresh state would know no release before the tip's.
		proc.Script(s, "", []string{"STATE=" + state}, `resound rollback pinned --target prod --reason test --timeout 80s --dev "$STATE"`).Exits(0)
		if got := readFile(s, filepath.Join(state, "hosts/prod/bj/host-1/pinned/conf")); got != "first" {
			s.Errorf("the rollback gave %q", got)
		}
	})
}
