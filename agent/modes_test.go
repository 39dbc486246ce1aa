package agent_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func TestObserverWritesNothingAndConfirmsOnlyWhatIsThere(t *testing.T) {
	d := newIDC(t)
	j := d.journal()
	d.cfg.Observe, d.cfg.AllowPaths = true, []string{t.TempDir()}
	b := j.reloading(plain("orders", "new"))
	b.Files[0].Path = filepath.Join(d.cfg.AllowPaths[0], "app.conf")
	testkit.Must(t, os.WriteFile(b.Files[0].Path, []byte("old"), 0o644))
	d.start()
	r := d.publish(b)
	if e := d.echo("orders", func(e schema.Echo) bool { return e.Reason == "observing: would change app.conf" }); e.Answers(r) {
		t.Errorf("echo %+v counts", e)
	}
	testkit.Must(t, os.WriteFile(b.Files[0].Path, []byte("new"), 0o644))
	d.reaches("orders", r, schema.Written)
	j.reads("")
	for _, dir := range []string{d.cfg.Root, d.cfg.State, d.cfg.Socket} {
		if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s was made: %v", dir, err)
		}
	}
}

func TestHostHasLeftByTheTimeItExits(t *testing.T) {
	d := newIDC(t)
	d.cfg.LeaveOnExit, d.cfg.Apps = true, []string{"orders", "unreleased"}
	stop := d.start()
	d.ship(plain("orders", "x"))
	stop()
	for _, app := range d.cfg.Apps {
		if e, err := d.etcd.Echo(target, app, d.cfg.Host); e.Level != schema.Left {
			t.Errorf("echo %+v (%v)", e, err)
		}
	}
	d.holds("x")
}

func TestStandInRunsNoHookAndConfirms(t *testing.T) {
	d := newIDC(t)
	j := d.journal()
	d.cfg.StandIn = true
	d.start()
	b := j.reloading(plain("orders", "bad"))
	b.Check, b.Confirm = &schema.Check{Command: j.hook("bad")}, &schema.Confirm{By: schema.InUse}
	r, _ := d.attains(b, schema.InUse)
	if e := d.restart(r); e.Level != schema.InUse {
		t.Errorf("echo %+v", e)
	}
	j.reads("")
}
