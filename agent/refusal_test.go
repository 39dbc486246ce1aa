package agent_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

func TestRefusedBundleKeepsTheOldFiles(t *testing.T) {
	d := newIDC(t)
	d.start()
	good := d.ship(plain("orders", "good"))
	for _, c := range []struct {
		spoil  func(*schema.Bundle)
		stage  schema.Stage
		reason string
	}{
		{func(b *schema.Bundle) { b.Secrets[0].Version = "other" }, schema.StageOpen, `secret "db" was not sealed for`},
		{func(b *schema.Bundle) { b.Target.IDC = "sh" }, schema.StageOpen, "for orders in prod/sh"},
		{func(b *schema.Bundle) { b.Files[0].Name = "../x" }, schema.StageOpen, "cannot name a file"},
		{func(b *schema.Bundle) { b.Files[0].Content = format.Text{{Host: "var.rack"}} }, schema.StageOpen, "--var rack="},
		{func(b *schema.Bundle) { b.Files[0].Path = filepath.Join(t.TempDir(), "x") }, schema.StageWrite, "--allow-path"},
		{func(b *schema.Bundle) { b.Files[0].Owner = strings.Repeat("上", 900) }, schema.StageWrite, "knows no user"},
	} {
		b := d.secret("hunter2")
		c.spoil(&b)
		e := d.reaches("orders", d.publish(b), schema.Failed)
		if e.Stage != c.stage || e.Running != good.Digest || !strings.Contains(e.Reason, c.reason) || strings.Contains(e.Reason, "hunter2") {
			t.Errorf("echo %+v, want stage %s and reason %q", e, c.stage, c.reason)
		}
		d.holds("good")
	}
	d.repairs("good")
}

func TestFailureIsRetriedQuietlyAndHoldsUpNoOtherApp(t *testing.T) {
	d := newIDC(t)
	etc := t.TempDir()
	d.cfg.AllowPaths, d.cfg.Apps = []string{etc}, []string{"orders", "nginx"}
	d.start()
	b := plain("nginx", "new")
	b.Files[0].Path = filepath.Join(etc, "nginx.conf")
	testkit.Must(t, os.Mkdir(b.Files[0].Path, 0o755))
	r := d.publish(b)
	first := d.reaches("nginx", r, schema.Failed)

	d.ship(plain("orders", "fine"))
	for range 3 {
		d.repairs("fine")
	}
	again := d.reaches("nginx", r, schema.Failed)
	newStream := d.log.count("cannot echo") > 0 // as happens on a stalled machine
	if !again.At.Equal(first.At) && !newStream || d.log.count("release failed") != 1 {
		t.Errorf("echoed at %s and %s, and logged %d times", first.At, again.At, d.log.count("release failed"))
	}

	testkit.Must(t, os.Remove(b.Files[0].Path))
	d.reaches("nginx", r, schema.Written)
	if got, err := os.ReadFile(b.Files[0].Path); string(got) != "new" {
		t.Errorf("the path holds %q (%v)", got, err)
	}
}

func TestConfinedIgnoresPathAndOwner(t *testing.T) {
	d := newIDC(t)
	etc := t.TempDir()
	d.cfg.Confined, d.cfg.AllowPaths = true, []string{etc}
	d.start()
	b := plain("orders", "x")
	b.Files[0].Path, b.Files[0].Owner, b.Files[0].Group = filepath.Join(etc, "x"), "no-such-user", "no-such-group"
	d.ship(b)
	if _, err := os.Stat(b.Files[0].Path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the path was written: %v", err)
	}
}
