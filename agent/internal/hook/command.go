package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	keptOutput = 64 << 10
	// A command that writes more than this loses the beginning.
	maxOutput = 4 << 20
)

// command runs argv in a process group of its own, all of which is killed if ctx
// ends first. What a command that succeeds leaves running is left alone: it may
// be the app.
func (r *Runner) command(ctx context.Context, argv []string, dir string, env []string) error {
	if err := r.permitsCommand(); err != nil {
		return err
	}
	if len(argv) == 0 {
		return errors.New("the command is empty")
	}
	out, err := r.outputFile()
	if err != nil {
		return fmt.Errorf("keep the command's output: %w", cause(err))
	}
	defer out.Close()

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, out, out
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), isTheAgents), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot run %s: %w", argv[0], cause(err))
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			if err == nil {
				return nil
			}
			return &Failure{Summary: err.Error(), Output: tail(out)}
		case <-time.After(glance):
			if info, err := out.Stat(); err == nil && info.Size() > maxOutput {
				_ = out.Truncate(0) // tried again at the next glance
			}
		}
	}
}

func isTheAgents(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "RESOUND_") || name == "CREDENTIALS_DIRECTORY" || name == "NOTIFY_SOCKET"
}

// outputFile has no name. A pipe would do, except that an app which the command
// started would die of it when the agent stops.
func (r *Runner) outputFile() (*os.File, error) {
	if err := os.MkdirAll(r.Scratch, 0o700); err != nil {
		return nil, err
	}
	named, err := os.CreateTemp(r.Scratch, ".output-")
	if err != nil {
		return nil, err
	}
	out, err := os.OpenFile(named.Name(), os.O_RDWR|os.O_APPEND, 0)
	return out, cmp.Or(err, named.Close(), os.Remove(named.Name()))
}

func tail(out *os.File) []byte {
	info, err := out.Stat()
	if err != nil {
		return nil
	}
	text, _ := io.ReadAll(io.NewSectionReader(out, max(0, info.Size()-keptOutput), keptOutput)) // part is better than none
	return text
}

// cause drops the paths and addresses around an error, which differ each time.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if e, ok := errors.AsType[*exec.Error](err); ok {
		return e.Err
	}
	return err
}
