package agentcmd

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/term"
)

// These exit codes are the shell's.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignal    = 128
)

// An ending is how a program ended. Its text holds none of the program's output.
type ending struct {
	code int
	text string
}

// A program is one run of the command.
type program struct {
	// pid is 0 if it could not be started. group reaches its children too, unless
	// it shares a terminal, which only the foreground group may read.
	pid, group int
	ended      chan ending
}

func startProgram(argv, env []string) *program {
	p := &program{ended: make(chan ending, 1)}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = dieWithParent()
	cmd.SysProcAttr.Setpgid = !term.IsTerminal(int(os.Stdin.Fd()))
	if err := cmd.Start(); err != nil {
		p.ended <- ending{exitCannotRun, err.Error()}
		return p
	}
	if p.pid, p.group = cmd.Process.Pid, cmd.Process.Pid; cmd.SysProcAttr.Setpgid {
		p.group = -p.pid
	}
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		end := ending{cmd.ProcessState.ExitCode(), fmt.Sprint(cmd.ProcessState)}
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			end.code = exitSignal + int(status.Signal())
		}
		p.ended <- end
	}()
	return p
}

func (p *program) signal(s syscall.Signal) {
	if p.pid != 0 {
		_ = syscall.Kill(p.pid, s) // it has just ended
	}
}

func (p *program) signalGroup(s syscall.Signal) {
	if p.pid != 0 {
		_ = syscall.Kill(p.group, s) // it has just ended
	}
}

// killLeftovers frees what the children of an ended program hold, such as its port.
func (p *program) killLeftovers() {
	if p.group < 0 {
		p.signalGroup(syscall.SIGKILL)
	}
}
