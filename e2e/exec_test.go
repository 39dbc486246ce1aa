package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/schema"
)

// service says what it was given, and dies if its file says "broken".
const service = `
load() { conf=$(cat "$RESOUND_ROOT/orders/app.conf"); [ "$conf" != broken ] || exit 3; }
trap 'load; echo "reloaded $conf"' HUP
trap 'echo "got USR1"' USR1
trap 'echo stopped; exit 7' TERM
[ "$MODE" != deaf ] || trap '' TERM
load
printf 'up %s <%s>%s\n' "$conf" "$MODE" "$(printf ' <%s>' "$@")"
while :; do sleep 1 & wait $!; done
`

func (h *host) exec(flags ...string) *process {
	return h.app("exec", slices.Concat(
		[]string{program(h.t, "resound-agent"), "exec", "--app", "orders", "--settle=100ms"}, flags,
		[]string{"--", "sh", "-c", service, "service", "own"})...)
}

func orders(conf, mode, blocks string) files {
	return files{ordersHCL: plainApp(conf) + fmt.Sprintf("env_vars { values = { MODE = %q } }\n%s\n", mode, blocks)}
}

// newExecHost has the service up on "one", which has no reload block.
func newExecHost(t *testing.T, flags ...string) (*cluster, *process) {
	t.Helper()
	c, h := newAppHost(t, "orders")
	h.start()
	p := h.exec(flags...).start()
	c.awaitStatus(c.launch(orders("one", "a", "")), whole, schema.Success)
	p.awaitLog("up one <a> <own>")
	return c, p
}

// awaitStarts never passes once there have been more.
func (p *process) awaitStarts(want int) {
	p.t.Helper()
	p.await(func() error {
		if got := strings.Count("\n"+p.log(), "\nup "); got != want {
			return fmt.Errorf("the program started %d times, want %d", got, want)
		}
		return nil
	})
}

func TestExecRefreshes(t *testing.T) {
	t.Parallel()
	c, p := newExecHost(t)
	const reload = "reload {\n  signal = \"HUP\"\n  jitter = \"50ms\"\n}\n"
	c.awaitStatus(c.forge.merge("Edit", orders("two", "a", reload)), whole, schema.Success, "1/1 hosts reloaded")
	p.awaitLog("reloaded two")
	p.awaitStarts(1)

	// No signal can change a variable.
	c.ship(orders("two", "b", reload))
	p.awaitLog("up two <b>")

	p.signal(syscall.SIGUSR1)
	p.awaitLog("got USR1")
	p.signal(syscall.SIGTERM)
	if code := p.wait(); code != 7 {
		t.Errorf("exit code %d, want the program's 7", code)
	}
}

func TestExecRestartsButNotForRemoteValues(t *testing.T) {
	t.Parallel()
	c, p := newExecHost(t)
	const blocks = "reload { strategy = \"restart\" }\nargs { values = [\"--idc=${idc}\"] }\n"
	c.awaitStatus(c.forge.merge("Edit", orders("two", "b", blocks)), whole, schema.Success, "1/1 hosts reloaded")
	p.awaitLog("up two <b> <own> <--idc=bj>")

	c.ship(orders("two", "b", blocks+"remote { values = { a = 1 } }"))
	c.ship(orders("three", "b", blocks))
	p.awaitLog("up three")
	p.awaitStarts(3)
}

func TestExecShutsDownForItsSupervisor(t *testing.T) {
	t.Parallel()
	c, p := newExecHost(t)
	commit := c.forge.merge("Edit", orders("two", "b", `reload { strategy = "shutdown" }`))
	if code := p.wait(); code != 7 {
		t.Errorf("exit code %d, want the program's 7", code)
	}
	if s := c.forge.statuses(commit)[whole]; s.State == schema.Success {
		t.Errorf("green while nothing runs: %v", s)
	}
	p.start().awaitLog("up two <b>")
	c.awaitStatus(commit, whole, schema.Success, "1/1 hosts reloaded")
}

func TestExecFailsAReleaseThatKillsTheProgram(t *testing.T) {
	for name, reload := range map[string]string{"restart": `reload { strategy = "restart" }`, "refresh": `reload { signal = "HUP" }`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, p := newExecHost(t, "--settle=1h")
			c.awaitStatus(c.forge.merge("Break", orders("broken", "a", reload)), whole, schema.Failure, "exit status 3")
			p.awaitStarts(2)
			requireText(t, p.log()[strings.LastIndex(p.log(), "\nup "):], "up one <a>")
		})
	}
}

func TestExecKillsAProgramThatWillNotStop(t *testing.T) {
	t.Parallel()
	c, p := newExecHost(t, "--stop-timeout=100ms")
	c.ship(orders("one", "deaf", ""))
	p.awaitLog("up one <deaf>")
	c.ship(orders("one", "b", ""))
	p.awaitLog("up one <b>")
	p.awaitStarts(3)
}

func TestExecRestartsOnAnOperatorsOrder(t *testing.T) {
	t.Parallel()
	c, p := newExecHost(t)
	c.ship(orders("two", "b", `reload { signal = "HUP" }`))
	p.awaitLog("up two <b>")
	c.shell.resound("restart", "orders", "--target", "prod").exits(0)
	p.awaitStarts(3)
}

func TestExecCannotSayInUse(t *testing.T) {
	t.Parallel()
	c, p := newExecHost(t)
	commit := c.forge.merge("Edit", orders("two", "b", "reload { strategy = \"restart\" }\nconfirm { by = \"app\" }"))
	p.await(func() error {
		if r := c.shell.resound("status", "--json"); !strings.Contains(r.stdout, `"level": "reloaded"`) {
			return fmt.Errorf("the host is not reloaded: %s", r)
		}
		return nil
	})
	c.awaitStatus(commit, whole, schema.Pending, "0/1 hosts in use")
}

func TestExecStartsWithoutTheAgent(t *testing.T) {
	t.Parallel()
	c, h := newAppHost(t, "orders")
	h.start()
	const mode, args = "it's \"$HOME\" \\ `x`\n#y", `args { values = ["", "a b", "it's\n*"] }`
	c.awaitStatus(c.launch(orders("one", mode, args)), whole, schema.Success)
	h.kill()

	p := h.exec().start()
	p.awaitLog("up one <" + mode + "> <own> <> <a b> <it's\n*>\n")
	h.start()
	c.ship(orders("two", "b", `reload { strategy = "restart" }`))
	p.awaitLog("up two <b>")
	p.awaitStarts(2)
}

func TestExecWithTheDaemonsFlagsIsTheAgentToo(t *testing.T) {
	t.Parallel()
	c, h := newAppHost(t, "orders")
	p := h.exec(h.argv[1:]...)
	p.argv = slices.Delete(p.argv, 2, 4) // the daemon's flags have --app
	p.start()
	c.awaitStatus(c.launch(orders("one", "a", `reload { strategy = "restart" }`)), whole, schema.Success, "1/1 hosts reloaded")
	p.awaitLog("up one <a>")
	p.signal(syscall.SIGTERM)
	if code := p.wait(); code != 7 {
		t.Errorf("exit code %d, want the program's 7", code)
	}
}
