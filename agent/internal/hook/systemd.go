package hook

import (
	"context"
	"fmt"
	"regexp"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/resound/resound/schema"
)

var unitSuffix = regexp.MustCompile(`\.(service|socket|target|timer|path|mount|automount|swap|device|slice|scope)$`)

// UnitName completes a name as systemctl does.
func UnitName(name string) string {
	if unitSuffix.MatchString(name) {
		return name
	}
	return name + ".service"
}

// A unit is one use of one systemd unit. Each has its own connection, which ends
// with its context: hooks are rare, and systemd may have restarted in between.
type unit struct {
	conn *systemd.Conn
	name string
}

func (r *Runner) withUnit(ctx context.Context, name string, use func(unit) error) error {
	if err := r.permitsUnit(name); err != nil {
		return err
	}
	conn, err := r.connect(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach systemd over D-Bus: %w", cause(err))
	}
	defer conn.Close()
	return use(unit{conn, name})
}

func (r *Runner) connect(ctx context.Context) (*systemd.Conn, error) {
	if r.Bus == "" {
		return systemd.NewWithContext(ctx)
	}
	return systemd.NewConnection(func() (*dbus.Conn, error) { return dbus.Connect(r.Bus, dbus.WithContext(ctx)) })
}

// Attached returns nil if systemd has a unit of this name.
func (r *Runner) Attached(ctx context.Context, name string) error {
	return within(ctx, probeTimeout, func(ctx context.Context) error {
		return r.withUnit(ctx, name, func(u unit) error { _, err := u.state(ctx); return err })
	})
}

type unitState struct {
	active, sub string
	// started is when the main process began, and changes with every restart.
	started time.Time
}

func (s unitState) up() bool {
	return s.active == "active" || s.active == "reloading" || s.active == "refreshing"
}

// stopped includes ExecStartPre, after which the service has yet to read its files.
func (s unitState) stopped() bool {
	return s.active == "inactive" || s.sub == "start-pre" || s.sub == "condition"
}

func (s unitState) crashed() bool { return s.active == "failed" || s.sub == "auto-restart" }

func (u unit) state(ctx context.Context) (unitState, error) {
	properties, err := u.conn.GetAllPropertiesContext(ctx, u.name)
	if err != nil {
		return unitState{}, fmt.Errorf("ask systemd about %s: %w", u.name, err)
	}
	if load := properties["LoadState"]; load != "loaded" {
		return unitState{}, fmt.Errorf("systemd says that %s is %v", u.name, load)
	}
	var s unitState
	s.active, _ = properties["ActiveState"].(string)
	s.sub, _ = properties["SubState"].(string)
	micros, _ := properties["ExecMainStartTimestamp"].(uint64)
	if micros == 0 {
		micros, _ = properties["InactiveExitTimestamp"].(uint64) // it has no main process
	}
	s.started = time.UnixMicro(int64(micros))
	return s, nil
}

// await returns the first state that ok accepts.
func (u unit) await(ctx context.Context, ok func(unitState) bool) (s unitState, err error) {
	err = until(ctx, func() (done bool, err error) {
		s, err = u.state(ctx)
		return ok(s), err
	})
	return s, err
}

func (r *Runner) unit(ctx context.Context, c Call) error {
	return r.withUnit(ctx, c.Unit, func(u unit) error {
		s, err := u.await(ctx, func(s unitState) bool { return c.WasDown || s.up() || s.stopped() || s.crashed() })
		switch {
		case err != nil:
			return err
		case s.up() && !c.WasDown && !Stops(&c.Reload):
			return u.job(ctx, "reload", u.conn.ReloadUnitContext)
		case s.up() && (c.WasDown || s.started.After(c.Since)):
			// It has read the files already.
		case s.up() && c.Strategy == schema.Shutdown:
			err = u.shutDown(ctx, s)
		case s.up() || c.Revive || s.crashed() && Stops(&c.Reload) && !c.WasDown:
			err = u.restart(ctx, s)
		default:
			return fmt.Errorf("%s is %w", u.name, ErrNotRunning)
		}
		if err != nil {
			return err
		}
		return r.unitStaysUp(ctx, u)
	})
}

func (u unit) restart(ctx context.Context, s unitState) error {
	if s.crashed() {
		// A unit that has hit its start limit stays down otherwise.
		_ = u.conn.ResetFailedUnitContext(ctx, u.name) // if it matters, the restart says so
	}
	return u.job(ctx, "restart", u.conn.RestartUnitContext)
}

// shutDown ends the main process behind systemd's back, so that Restart= applies.
func (u unit) shutDown(ctx context.Context, old unitState) error {
	if err := u.conn.KillUnitWithTarget(ctx, u.name, systemd.Main, int32(syscall.SIGTERM)); err != nil {
		return fmt.Errorf("shut down %s: %w", u.name, err)
	}
	_, err := u.await(ctx, func(s unitState) bool { return s.up() && s.started.After(old.started) || s.active == "failed" })
	return err
}

// A job that is done proves little: Type=simple counts as started before the
// program has even been found.
func (r *Runner) unitStaysUp(ctx context.Context, u unit) error {
	first, err := u.state(ctx)
	if err != nil {
		return err
	}
	return r.staysUp(ctx, u.name, func() (bool, error) {
		s, err := u.state(ctx)
		return s.up() && s.started.Equal(first.started), err
	})
}

func (u unit) job(ctx context.Context, verb string, start func(context.Context, string, string, chan<- string) (int, error)) error {
	done := make(chan string, 1)
	if _, err := start(ctx, u.name, "replace", done); err != nil {
		return fmt.Errorf("%s %s: %w", verb, u.name, err)
	}
	select {
	case result := <-done:
		if result == "done" {
			return nil
		}
		return &Failure{Summary: fmt.Sprintf("%s of %s: %s; see journalctl -u %[2]s", verb, u.name, result)}
	case <-ctx.Done():
		return ctx.Err()
	}
}
