// Package hook runs what a bundle asks of a host: its check, its reload and its
// probes. Nothing runs that the host's [Policy] forbids.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/resound/resound/schema"
)

const (
	defaultTimeout = 30 * time.Second
	// Stopping and starting a service takes longer than telling it something.
	restartTimeout = 2 * time.Minute
	defaultRetries = 2
	retryPause     = 500 * time.Millisecond
	// How often a process or a unit is looked at while a hook waits for it.
	glance = 50 * time.Millisecond
)

// ErrNotRunning means that there was no app to tell or to ask.
var ErrNotRunning = errors.New("not running")

// A Failure keeps what may leave the host apart from what may not.
type Failure struct {
	// Summary holds nothing that a command or an app wrote.
	Summary string
	// Output is the end of what they wrote, and may quote a secret.
	Output   []byte
	TimedOut bool
}

func (f *Failure) Error() string { return f.Summary }

// A Runner is safe for concurrent use, and no call waits for another.
type Runner struct {
	Policy
	// Bus is the D-Bus address of systemd; empty for the system's.
	Bus string
	// Scratch is a private folder, made on demand, for output.
	Scratch string
	// StayUp is how long a service must last after a restart.
	StayUp time.Duration
}

// A Call is one request to make an app take its files.
type Call struct {
	schema.Reload
	// Dir is the app's folder, and Env its variables.
	Dir string
	Env []string
	// Since is when the files were in place, or the restart was asked for. A unit
	// that has started since then is not restarted again.
	Since time.Time
	// WasDown means that the app was found not running after Since, so that
	// whatever runs now has read the files.
	WasDown bool
	// Revive starts a unit that is stopped.
	Revive bool
}

// Acts reports whether the agent has anything to do for r. If not, the app hears
// of changes over the API, or not at all.
func Acts(r *schema.Reload) bool {
	return r != nil && (r.Unit != "" || r.PIDFile != "" || r.URL != "" || len(r.Command) > 0)
}

// Stops reports whether r ends the app's process.
func Stops(r *schema.Reload) bool {
	return r != nil && (r.Strategy == schema.Restart || r.Strategy == schema.Shutdown)
}

// Check runs c in the staged folder, once.
func (r *Runner) Check(ctx context.Context, c schema.Check, dir string, env []string) error {
	return within(ctx, cmp.Or(c.Timeout, defaultTimeout), func(ctx context.Context) error { return r.command(ctx, c.Command, dir, env) })
}

// Reload runs c, and again after a failure. An attempt that timed out is the
// last, since it may yet take effect.
func (r *Runner) Reload(ctx context.Context, c Call) error {
	retries, timeout := defaultRetries, defaultTimeout
	if c.Retries != nil {
		retries = *c.Retries
	}
	if Stops(&c.Reload) {
		timeout = restartTimeout
	}
	for attempt := 0; ; attempt++ {
		err := within(ctx, cmp.Or(c.Timeout, timeout), func(ctx context.Context) error { return r.attempt(ctx, c) })
		if attempt > 0 && errors.Is(err, ErrNotRunning) {
			return errors.New(err.Error()) // it was running before the first attempt
		}
		if f, ok := errors.AsType[*Failure](err); !ok || f.TimedOut || attempt >= retries {
			return err
		}
		if err := Sleep(ctx, retryPause); err != nil {
			return err
		}
		c.Since, c.WasDown, c.Revive = time.Now(), false, Stops(&c.Reload)
	}
}

func (r *Runner) attempt(ctx context.Context, c Call) error {
	switch {
	case c.Unit != "":
		return r.unit(ctx, c)
	case c.PIDFile != "":
		return r.signal(ctx, c)
	case c.URL != "":
		return r.post(ctx, c)
	}
	return r.command(ctx, c.Command, c.Dir, c.Env)
}

func within(ctx context.Context, timeout time.Duration, run func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := run(limited)
	if err == nil || limited.Err() == nil || ctx.Err() != nil {
		return err
	}
	late := &Failure{Summary: fmt.Sprint("timed out after ", timeout), TimedOut: true}
	if f, ok := errors.AsType[*Failure](err); ok {
		late.Output = f.Output
	}
	return late
}

// Sleep returns early, with an error, if ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// until looks again and again, until look is done or fails.
func until(ctx context.Context, look func() (done bool, err error)) error {
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, glance); err != nil {
			return err
		}
	}
}

// staysUp fails if the service goes before StayUp has passed.
func (r *Runner) staysUp(ctx context.Context, what string, up func() (bool, error)) error {
	began := time.Now()
	return until(ctx, func() (bool, error) {
		ok, err := up()
		if err == nil && !ok {
			err = &Failure{Summary: fmt.Sprintf("%s did not stay up for %s", what, r.StayUp)}
		}
		return time.Since(began) >= r.StayUp, err
	})
}
