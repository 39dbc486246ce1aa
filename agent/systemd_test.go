//go:build real

package agent_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

const (
	managerPath = dbus.ObjectPath("/org/freedesktop/systemd1")
	managerName = "org.freedesktop.systemd1.Manager"
)

// A manager plays systemd, with one unit, on a real dbus-daemon. As with
// Type=simple, a start succeeds even if the service dies at once, which it does
// when app.conf says "crash".
type manager struct {
	d    *idc
	conn *dbus.Conn

	mu      sync.Mutex
	state   string
	started time.Time
	calls   []string
}

func (d *idc) systemd() *manager {
	daemon := exec.CommandContext(d.t.Context(), "dbus-daemon", "--session", "--nofork", "--print-address", "--address", "unix:path="+filepath.Join(filepath.Dir(d.cfg.Socket), "bus"))
	out, err := daemon.StdoutPipe()
	testkit.Must(d.t, err)
	testkit.Must(d.t, daemon.Start())
	d.t.Cleanup(func() { _ = daemon.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	testkit.Must(d.t, err)
	d.cfg.Bus, d.cfg.AllowUnits = strings.TrimSpace(address), []string{"order*"}

	m := &manager{d: d, state: "inactive"}
	m.conn, err = dbus.Connect(d.cfg.Bus)
	testkit.Must(d.t, err)
	testkit.Must(d.t, m.conn.Export(m, managerPath, managerName))
	testkit.Must(d.t, m.conn.ExportSubtree(m, managerPath+"/unit", "org.freedesktop.DBus.Properties"))
	_, err = m.conn.RequestName("org.freedesktop.systemd1", dbus.NameFlagDoNotQueue)
	testkit.Must(d.t, err)
	return m
}

func (m *manager) GetAll(call dbus.Message, _ string) (map[string]dbus.Variant, *dbus.Error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	load := "not-found"
	if call.Headers[dbus.FieldPath].Value() == managerPath+"/unit/orders_2eservice" {
		load = "loaded"
	}
	return map[string]dbus.Variant{
		"LoadState": dbus.MakeVariant(load), "ActiveState": dbus.MakeVariant(m.state),
		"ExecMainStartTimestamp": dbus.MakeVariant(uint64(max(0, m.started.UnixMicro()))),
	}, nil
}

// do notes a call with the content that the service finds.
func (m *manager) do(verb string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	content, _ := os.ReadFile(m.d.conf())
	if m.calls = append(m.calls, verb+":"+string(content)); verb == "reload" {
		return
	}
	if m.state, m.started = "active", time.Now(); string(content) == "crash" {
		m.state = "failed"
	}
}

func (m *manager) job(verb, name string) (dbus.ObjectPath, *dbus.Error) {
	m.do(verb)
	const job = managerPath + "/job/1"
	if err := m.conn.Emit(managerPath, managerName+".JobRemoved", uint32(1), job, name, "done"); err != nil {
		return "", dbus.MakeFailedError(err)
	}
	return job, nil
}

func (m *manager) ReloadUnit(name, _ string) (dbus.ObjectPath, *dbus.Error) {
	return m.job("reload", name)
}
func (m *manager) RestartUnit(name, _ string) (dbus.ObjectPath, *dbus.Error) {
	return m.job("restart", name)
}
func (m *manager) ResetFailedUnit(string) *dbus.Error          { return nil }
func (m *manager) KillUnit(_, who string, _ int32) *dbus.Error { m.do("kill-" + who); return nil }

func TestRealUnitIsAttachedReloadedAndMustStayUp(t *testing.T) {
	d := newIDC(t)
	m := d.systemd()
	d.start()
	with := func(content string, strategy schema.Strategy) schema.Bundle {
		b := plain("orders", content)
		b.Reload = &schema.Reload{Strategy: strategy, Unit: "orders", Retries: new(0)}
		return b
	}
	first, e := d.attains(with("1", schema.Refresh), schema.Written)
	if e.Unit != "orders.service" || e.Reason != "orders.service is not running" {
		t.Errorf("echo %+v", e)
	}
	m.do("boot")
	d.reaches("orders", first, schema.Reloaded)
	second, _ := d.attains(with("2", schema.Refresh), schema.Reloaded)
	if e := d.restart(second); e.Level != schema.Reloaded {
		t.Errorf("echo %+v", e)
	}
	d.attains(with("3", schema.Shutdown), schema.Reloaded)
	if _, e := d.attains(with("crash", schema.Restart), schema.Failed); !strings.Contains(e.Reason, "did not stay up") {
		t.Errorf("echo %+v", e)
	}
	misspelt := with("4", schema.Restart)
	misspelt.Reload.Unit = "orderz"
	if _, e := d.attains(misspelt, schema.Failed); !strings.Contains(e.Reason, "orderz.service is not-found") {
		t.Errorf("echo %+v", e)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if got, want := strings.Join(m.calls, " "), "boot:1 reload:2 restart:2 kill-main:3 restart:crash restart:3 kill-main:3"; got != want {
		t.Errorf("systemd saw %q, want %q", got, want)
	}
}
