package proc

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
)

// A Process can be started many times, and keeps one log across its runs. When
// the test ends its whole group is killed, and a failed test shows the log.
type Process struct {
	// Argv, Dir and Env take effect at the next start.
	Argv []string
	Dir  string
	Env  []string

	T             testing.TB
	Name, LogFile string

	// cmd is nil unless the process is meant to be running.
	cmd    *exec.Cmd
	exited chan struct{}
}

func New(t testing.TB, name string, argv ...string) *Process {
	p := &Process{T: t, Name: name, Argv: argv, Dir: t.TempDir(), Env: Env()}
	p.LogFile = filepath.Join(t.TempDir(), "log")
	testkit.Must(t, os.WriteFile(p.LogFile, nil, 0o600))
	t.Cleanup(func() {
		if p.cmd != nil {
			if !p.Alive() {
				t.Errorf("%s ended by itself: %s", name, p.cmd.ProcessState)
			}
			p.Kill()
		}
		if t.Failed() {
			t.Logf("log of %s:\n%s", name, p.Log())
		}
	})
	return p
}

func (p *Process) Start() *Process {
	p.T.Helper()
	if p.cmd != nil {
		p.T.Fatalf("%s is already running", p.Name)
	}
	log, err := os.OpenFile(p.LogFile, os.O_WRONLY|os.O_APPEND, 0)
	testkit.Must(p.T, err)
	defer log.Close()
	cmd, exited := exec.Command(p.Argv[0], p.Argv[1:]...), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.Dir, p.Env, log, log, ownGroup()
	testkit.Must(p.T, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(exited)
	}()
	return p
}

func (p *Process) Pid() int { return p.cmd.Process.Pid }

func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal reaches the whole group, as a terminal's signals do.
func (p *Process) Signal(s syscall.Signal) {
	p.T.Helper()
	testkit.Must(p.T, syscall.Kill(-p.cmd.Process.Pid, s))
}

// Wait returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	p.T.Helper()
	select {
	case <-p.exited:
	case <-time.After(testkit.Patience):
		p.T.Fatalf("%s did not end", p.Name)
	}
	cmd := p.cmd
	p.cmd = nil
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails unless it left children
	return cmd.ProcessState.ExitCode()
}

// Stop asks the process to end, and requires that it exits 0.
func (p *Process) Stop(s syscall.Signal) {
	p.T.Helper()
	p.Signal(s)
	if code := p.Wait(); code != 0 {
		p.T.Fatalf("%s exited %d on %s", p.Name, code, s)
	}
}

func (p *Process) Kill() {
	p.T.Helper()
	_ = p.cmd.Process.Kill() // fails if it has ended already
	p.Wait()
}

// Freeze returns once the process has stopped. Its connections stay open.
func (p *Process) Freeze() {
	p.T.Helper()
	p.Signal(syscall.SIGSTOP)
	testkit.Eventually(p.T, func() error {
		var status syscall.WaitStatus
		if pid, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED|syscall.WNOHANG, nil); err != nil {
			return err
		} else if pid == 0 {
			return fmt.Errorf("%s has not stopped", p.Name)
		}
		return nil
	})
}

func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Log is standard output and standard error together.
func (p *Process) Log() string {
	p.T.Helper()
	log, err := os.ReadFile(p.LogFile)
	testkit.Must(p.T, err)
	return string(log)
}

func (p *Process) AwaitLog(text string) {
	p.T.Helper()
	p.Await(func() error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("%s has not printed %q", p.Name, text)
		}
		return nil
	})
}

// Await is testkit.Eventually, but gives up as soon as the process has ended.
func (p *Process) Await(check func() error) {
	p.T.Helper()
	testkit.Eventually(p.T, func() error {
		alive, err := p.Alive(), check()
		if err != nil && !alive {
			p.T.Fatalf("%s has ended: %v", p.Name, err)
		}
		return err
	})
}

func (p *Process) AwaitListening(addr string) {
	p.T.Helper()
	p.Await(func() error {
		conn, err := new(net.Dialer).DialContext(p.T.Context(), "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
