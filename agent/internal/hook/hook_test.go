package hook_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func runner(t *testing.T) *hook.Runner {
	return &hook.Runner{Policy: hook.Policy{Exec: true}, Scratch: t.TempDir(), StayUp: 100 * time.Millisecond}
}

func TestCommandGetsTheAppsVariablesAndNotTheAgents(t *testing.T) {
	t.Setenv("RESOUND_TLS_KEY", "host.key")
	err := runner(t).Check(t.Context(), schema.Check{Command: []string{"sh", "-c", "env; exit 1"}}, t.TempDir(), []string{"MINE=1"})
	if f, ok := errors.AsType[*hook.Failure](err); !ok || strings.Contains(string(f.Output), "RESOUND_") || !strings.Contains(string(f.Output), "MINE=1") {
		t.Errorf("got %#v", err)
	}
}

func TestTimeoutKillsTheWholeGroup(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, exec.CommandContext(t.Context(), "mkfifo", filepath.Join(dir, "held")).Run())
	done := make(chan error, 1)
	go func() {
		done <- runner(t).Check(t.Context(), schema.Check{Command: []string{"sh", "-c", "sleep 900 >held & wait"}, Timeout: 3 * time.Second}, dir, nil)
	}()
	// The read ends only when the grandchild does.
	_, err := os.ReadFile(filepath.Join(dir, "held"))
	testkit.Must(t, err)
	if f, ok := errors.AsType[*hook.Failure](<-done); !ok || !f.TimedOut {
		t.Errorf("got %v", f)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/health", http.RedirectHandler("/fine", http.StatusFound))
	mux.HandleFunc("/fine", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	defer server.Close()
	if _, err := runner(t).Probe(t.Context(), schema.Confirm{HealthURL: server.URL + "/health"}); err == nil || err.Error() != "health_url answered 302" {
		t.Errorf("got %v", err)
	}
}

func TestShutdownWaitsForASuccessor(t *testing.T) {
	dir := t.TempDir()
	call := hook.Call{Reload: schema.Reload{Strategy: schema.Shutdown, Signal: "TERM", PIDFile: filepath.Join(dir, "pid"), Retries: new(0)}}
	if err := runner(t).Reload(t.Context(), call); !errors.Is(err, hook.ErrNotRunning) {
		t.Errorf("with no pid file: %v", err)
	}
	supervisor := exec.CommandContext(t.Context(), "sh", "-c", `for life in 1 2; do sleep 100 & echo $! >pid; wait; done`)
	supervisor.Dir = dir
	testkit.Must(t, supervisor.Start())
	testkit.Eventually(t, func() error { return runner(t).Reload(t.Context(), call) })

	call.Timeout = 200 * time.Millisecond
	if err := runner(t).Reload(t.Context(), call); err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("with no successor: %v", err)
	}
	testkit.Must(t, supervisor.Wait())
}

func TestTheAppsPATHDoesNotChooseTheProgram(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.Symlink("/bin/false", filepath.Join(dir, "sh")))
	testkit.Must(t, runner(t).Check(t.Context(), schema.Check{Command: []string{"sh", "-c", ":"}}, dir, []string{"PATH=" + dir}))
}
