package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func (r *Runner) signal(ctx context.Context, c Call) error {
	if err := r.permitsPIDFile(c.PIDFile); err != nil {
		return err
	}
	sig := unix.SignalNum("SIG" + c.Signal)
	if sig == 0 {
		return fmt.Errorf("this host has no signal %q", c.Signal)
	}
	old, err := r.livePID(c.PIDFile)
	if err != nil || c.WasDown {
		return err
	}
	if err := syscall.Kill(old, sig); err != nil {
		return fmt.Errorf("signal the process in %s: %w", c.PIDFile, err)
	}
	if !Stops(&c.Reload) {
		return nil
	}
	var successor int
	err = until(ctx, func() (bool, error) {
		successor, _ = r.livePID(c.PIDFile) // the file may be gone or half written meanwhile
		return successor != 0 && successor != old, nil
	})
	if err != nil {
		return err
	}
	return r.staysUp(ctx, "the process in "+c.PIDFile, func() (bool, error) {
		now, _ := r.livePID(c.PIDFile)
		return now == successor, nil
	})
}

// livePID never quotes the file, which could be any file.
func (r *Runner) livePID(file string) (int, error) {
	absent := fmt.Errorf("the process in %s is %w", file, ErrNotRunning)
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) {
		return 0, absent
	} else if err != nil {
		return 0, err
	}
	text, err := io.ReadAll(io.LimitReader(f, 64))
	info, statErr := f.Stat()
	if err = cmp.Or(err, statErr, f.Close()); err != nil {
		return 0, err
	}
	words := strings.Fields(string(text))
	if len(words) == 0 {
		return 0, absent
	}
	// To kill(2), 0 and below mean whole groups of processes.
	pid, err := strconv.ParseInt(words[0], 10, 32)
	if err != nil || pid < 1 || int(pid) == os.Getpid() {
		return 0, fmt.Errorf("%s does not hold an app's pid", file)
	}
	if errors.Is(syscall.Kill(int(pid), 0), syscall.ESRCH) {
		return 0, absent
	}
	if !r.permitsProcess(info, int(pid)) {
		return 0, fmt.Errorf("%s names a process of another user than its owner, which needs the agent's --allow-exec", file)
	}
	return int(pid), nil
}
