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

func TestHostLeavesTheAppsThatItDroppedOnce(t *testing.T) {
	d := newIDC(t)
	at := func(app string, level schema.Level) schema.Echo {
		return d.echo(app, func(e schema.Echo) bool { return e.Level == level })
	}
	d.cfg.Apps = []string{"orders", "billing", "unreleased"}
	stop := d.start()
	d.ship(plain("orders", "x"))
	at("unreleased", schema.Unavailable)
	stop()

	d.cfg.Apps = nil
	onDemand := d.newAgent()
	stop = testkit.Background(t, onDemand.Run)
	testkit.Must(t, onDemand.Add("billing"))
	d.ship(plain("billing", "1"))
	stop()
	at("orders", schema.Written)

	d.cfg.Apps = []string{"billing"}
	for range 2 {
		d.stopProxy()
		d.log = logBuffer{}
		stop = d.start()
		d.logs("cannot echo")
		d.startProxy()
		d.logs("its files stay\" app=unreleased")
		left := at("orders", schema.Left)
		at("unreleased", schema.Left)
		d.holds("x")
		stop()

		stop = d.start()
		d.ship(plain("billing", "2"))
		stop()
		if again := at("orders", schema.Left); !again.At.Equal(left.At) {
			t.Error("the host left a second time")
		}

		back := d.newAgent()
		testkit.Must(t, errors.Join(back.Add("orders"), back.Add("unreleased")))
		stop = testkit.Background(t, back.Run)
		at("orders", schema.Written)
		at("unreleased", schema.Unavailable)
		stop()
	}
}
