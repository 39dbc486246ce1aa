package agent_test

import (
	"strings"
	"testing"

	"github.com/resound/resound/schema"
)

// restart does what an operator's restart does to the stack, and waits for its result.
func (d *idc) restart(stable schema.Release) schema.Echo {
	d.t.Helper()
	r := stable
	r.Assigned, r.Restart = d.serial+1, d.serial+1
	d.swap(schema.Stack{App: "orders", Stable: stable, Layers: []schema.Layer{{Release: r, Cutoff: schema.AllHosts}}})
	return d.echo("orders", func(e schema.Echo) bool { return e.Answers(r) })
}

func TestRestartRunsOnceAndNotOnANewHost(t *testing.T) {
	d := newIDC(t)
	j := d.journal()
	b := j.reloading(plain("orders", "x"))
	b.Reload.Strategy = schema.Restart
	r := d.release(b)
	r.Restart = 7
	d.swap(schema.Stack{App: "orders", Stable: r})
	stop := d.start()
	d.echo("orders", func(e schema.Echo) bool { return e.Confirms(r) })
	j.reads("x") // for the new files

	if e := d.restart(r); e.Level != schema.Reloaded {
		t.Errorf("echo %+v", e)
	}
	stop()
	d.start()
	d.attains(b, schema.Reloaded)
	j.reads("x x")
}

func TestRestartWithNoWayFailsAndSaysSo(t *testing.T) {
	d := newIDC(t)
	j := d.journal()
	d.start()
	r, _ := d.attains(j.reloading(plain("orders", "x")), schema.Reloaded)
	if e := d.restart(r); e.Level != schema.Failed || !strings.Contains(e.Reason, "no way to restart") {
		t.Errorf("echo %+v", e)
	}
	d.swap(schema.Stack{App: "orders", Stable: r})
	d.reaches("orders", r, schema.Reloaded)
	j.reads("x")
}
