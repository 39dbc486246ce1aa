package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
)

// A process can be started many times, and keeps one log across its runs. When
// the test ends its whole group is killed, and a failed test shows the log.
type process struct {
	// argv, dir and env take effect at the next start.
	argv []string
	dir  string
	env  []string

	t       testing.TB
	name    string
	logFile string
	// cmd is nil unless the process is meant to be running.
	cmd    *exec.Cmd
	exited chan struct{}
}

func newProcess(t testing.TB, name string, argv ...string) *process {
	p := &process{t: t, name: name, argv: argv, dir: t.TempDir(), env: cleanEnv()}
	p.logFile = filepath.Join(t.TempDir(), "log")
	testkit.Must(t, os.WriteFile(p.logFile, nil, 0o600))
	t.Cleanup(func() {
		if p.cmd != nil {
			if !p.alive() {
				t.Errorf("%s ended by itself: %s", name, p.cmd.ProcessState)
			}
			p.kill()
		}
		if t.Failed() {
			t.Logf("log of %s:\n%s", name, p.log())
		}
	})
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if p.cmd != nil {
		p.t.Fatalf("%s is already running", p.name)
	}
	log, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_APPEND, 0)
	testkit.Must(p.t, err)
	defer log.Close()
	cmd, exited := exec.Command(p.argv[0], p.argv[1:]...), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.dir, p.env, log, log, ownGroup()
	testkit.Must(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(exited)
	}()
	return p
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// signal reaches the whole group, as a terminal's signals do.
func (p *process) signal(s syscall.Signal) {
	p.t.Helper()
	testkit.Must(p.t, syscall.Kill(-p.cmd.Process.Pid, s))
}

// wait returns the exit code, which is -1 after a fatal signal.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(testkit.Patience):
		p.t.Fatalf("%s did not end", p.name)
	}
	cmd := p.cmd
	p.cmd = nil
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails unless it left children
	return cmd.ProcessState.ExitCode()
}

// stop asks the process to end, and requires that it exits 0.
func (p *process) stop(s syscall.Signal) {
	p.t.Helper()
	p.signal(s)
	if code := p.wait(); code != 0 {
		p.t.Fatalf("%s exited %d on %s", p.name, code, s)
	}
}

func (p *process) kill() {
	p.t.Helper()
	_ = p.cmd.Process.Kill() // fails if it has ended already
	p.wait()
}

// freeze returns once the process has stopped. Its connections stay open.
func (p *process) freeze() {
	p.t.Helper()
	p.signal(syscall.SIGSTOP)
	testkit.Eventually(p.t, func() error {
		var status syscall.WaitStatus
		if pid, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil); err != nil {
			return err
		} else if pid == 0 {
			return fmt.Errorf("%s has not stopped", p.name)
		}
		return nil
	})
}

func (p *process) thaw() { p.signal(syscall.SIGCONT) }

// log is standard output and standard error together.
func (p *process) log() string {
	p.t.Helper()
	return readFile(p.t, p.logFile)
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	p.await(func() error {
		if !strings.Contains(p.log(), text) {
			return fmt.Errorf("%s has not printed %q", p.name, text)
		}
		return nil
	})
}

// await is testkit.Eventually, but gives up as soon as the process has ended.
func (p *process) await(check func() error) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		alive, err := p.alive(), check()
		if err != nil && !alive {
			p.t.Fatalf("%s has ended: %v", p.name, err)
		}
		return err
	})
}
