package agent_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

func TestNewHostJoinsThenFollowsTheWatch(t *testing.T) {
	d := newIDC(t)
	d.cfg.Poll = time.Hour
	d.start()
	d.reaches("orders", schema.Release{}, schema.Unavailable)
	for _, content := range []string{"e\u0301\u212b\x00\r\n", strings.Repeat("3 MiB.", 1<<19)} {
		r := d.ship(plain("orders", content))
		d.holds(content)
		if got, err := os.ReadFile(filepath.Join(d.cfg.Root, "orders", ".version")); string(got) != string(r.Version)+"\n" {
			t.Errorf(".version holds %q (%v), want %s", got, err, r.Version)
		}
	}
}

func TestSecretIsOnlyInTheAppsFile(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	const value = "correct horse battery"
	d.ship(plain("orders", "older"))
	d.ship(d.secret(value))
	d.holds(value)
	stop()
	bundles := 0
	d.eachStateFile(func(path string, content []byte) {
		if bytes.Contains(content, []byte(value)) || bytes.Contains(content, base64.StdEncoding.AppendEncode(nil, []byte(value))) {
			t.Errorf("%s holds the secret", path)
		}
		if _, err := schema.Decode[schema.Bundle](content); err == nil {
			bundles++
		}
	})
	if bundles != 1 || d.log.count(value) > 0 {
		t.Errorf("%d bundles are cached and the secret is logged %d times; want 1 and 0", bundles, d.log.count(value))
	}
}

func TestRestartReassignmentAndResealWriteNothing(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	b := d.secret("s3")
	first := d.ship(b)
	set := d.set()
	d.ship(b)
	stop()
	d.start()
	b.Secrets[0].Ciphertext = strings.ReplaceAll(b.Secrets[0].Ciphertext, "\n", "\r\n")
	resealed := d.ship(b)
	if resealed.Digest == first.Digest || resealed.Version != first.Version {
		t.Fatalf("%+v is no reseal of %+v", resealed, first)
	}
	if e := d.reaches("orders", resealed, schema.Written); d.set() != set || !e.Repaired.IsZero() {
		t.Errorf("the set went from %s to %s; echo %+v", set, d.set(), e)
	}
}

func TestHostFollowsItsLayer(t *testing.T) {
	d := newIDC(t)
	d.start()
	stable := d.ship(plain("orders", "stable"))
	rank := schema.RankOf("orders", d.cfg.Host)
	layer := schema.Layer{Release: d.release(plain("orders", "canary")), Cutoff: rank - 1}
	step := func(want schema.Release, content string) {
		t.Helper()
		d.swap(schema.Stack{App: "orders", Stable: stable, Layers: []schema.Layer{layer}})
		d.reaches("orders", want, schema.Written)
		d.holds(content)
	}
	stable.Assigned = d.serial + 1
	step(stable, "stable")
	layer.Cutoff = rank
	step(layer.Release, "canary")
	layer.Closed, layer.Assigned = true, d.serial+1
	step(layer.Release, "canary")
}

func TestAppsCanBeAddedWhileRunning(t *testing.T) {
	d := newIDC(t)
	a := d.newAgent()
	testkit.Must(t, a.Add("early"))
	testkit.Background(t, a.Run)
	d.ship(plain("early", "x"))
	for i := range 40 {
		testkit.Must(t, a.Add(fmt.Sprint("app", i/2)))
	}
	for i := range 20 {
		d.ship(plain(fmt.Sprint("app", i), "x"))
	}
	if n := d.log.count("msg=installed"); n != 21 {
		t.Errorf("%d installs of 21 apps", n)
	}
	if a.Add("../x") == nil {
		t.Error("a bad name was accepted")
	}
}

func TestChangedVarIsInstalledAndIsNoRepair(t *testing.T) {
	d := newIDC(t)
	b := plain("orders", "")
	b.Files[0].Content = format.Text{{Host: "name"}, {Host: "var.rack"}}
	for _, rack := range []string{"/a", "/b"} {
		d.cfg.Vars = map[string]string{"rack": rack}
		stop := d.start()
		if e := d.reaches("orders", d.publish(b), schema.Written); !e.Repaired.IsZero() {
			t.Errorf("echo %+v", e)
		}
		d.holds("web-1" + rack)
		stop()
	}
}

func TestRetiredAppIsLeftAlone(t *testing.T) {
	d := newIDC(t)
	stop := d.start()
	r := d.ship(plain("orders", "last"))
	d.swap(schema.Stack{App: "orders", Stable: r, Retired: true})
	testkit.Eventually(t, func() error {
		record, _ := os.ReadFile(filepath.Join(d.cfg.State, "cache/prod/bj/orders/record"))
		if !bytes.Contains(record, []byte("retired")) {
			return fmt.Errorf("the record is %s", record)
		}
		return nil
	})
	d.holds("last")
	stop()
	testkit.Must(t, os.WriteFile(d.conf(), []byte("mine now"), 0))
	d.start()() // an agent checks its files once before it can be stopped
	d.holds("mine now")
}
