package agentcmd

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/resound/resound/agent/local"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

// How long exec waits for the old config after the program died on the new.
const rollbackPatience = time.Minute

// A supervisor keeps one program on the agent's newest config. Each of its timers
// is nil unless it is running.
type supervisor struct {
	*execOptions
	argv []string
	conn *local.Conn
	log  *slog.Logger

	// have is what the program was last given, and want is the agent's newest.
	have, want *api.AppConfig
	// before is what it ran until a change that has yet to settle.
	before *api.AppConfig
	// program is nil from a death on a new config until the old one is back.
	program *program
	death   ending

	jitter, settled, kill, giveUp <-chan time.Time
	// stopping is set once exec has told the program to stop, and exiting once
	// exec is to end with it.
	stopping, exiting bool
}

// supervise returns the exit code.
func (s *supervisor) supervise(ctx context.Context, latest <-chan *api.AppConfig, signals <-chan os.Signal) int {
	for s.start(); s.program != nil || !s.exiting; {
		var ended <-chan ending
		if s.program != nil {
			ended = s.program.ended
		}
		select {
		case s.want = <-latest:
			s.consider(ctx)
		case sig := <-signals:
			s.forward(sig.(syscall.Signal))
		case s.death = <-ended:
			s.mourn(ctx)
		case <-s.jitter:
			s.reload()
		case <-s.settled:
			s.settled, s.before = nil, nil
			s.consider(ctx)
		case <-s.kill:
			s.log.Warn("the program did not stop; killing it", "after", s.stopTimeout)
			s.program.signalGroup(syscall.SIGKILL)
		case <-s.giveUp:
			s.log.Error("the old config did not come back")
			s.exiting = true
		}
	}
	return s.death.code
}

func (s *supervisor) start() {
	s.program = startProgram(slices.Concat(s.argv, api.Strings(s.want.GetArgs())), s.environment())
	s.stopping, s.giveUp, s.settled = false, nil, time.After(s.settle)
	s.adopt()
}

func (s *supervisor) adopt() {
	// A rollback may lower the counter, but the program is no older for it.
	s.want.Restart = max(s.want.GetRestart(), s.have.GetRestart())
	s.have, s.jitter = s.want, nil
}

// consider vouches for want only if the program has it, and has stayed up since.
func (s *supervisor) consider(ctx context.Context) {
	switch need := local.Needs(s.have, s.want); {
	case s.stopping || s.exiting:
	case s.program == nil && need == local.Nothing:
		s.refuse(ctx)
	case s.program == nil:
		s.log.Info("starting the program again", "version", s.want.GetVersion())
		s.start()
	case need == local.Nothing:
		if s.adopt(); s.settled == nil {
			s.conn.Report(ctx, local.Supervisor, s.want.GetVersion(), s.have.GetRestart(), nil)
		}
	case s.jitter == nil:
		s.jitter = time.After(local.Jitter(s.want))
	}
}

func (s *supervisor) reload() {
	s.jitter = nil
	hook, sig := s.want.GetReload().GetHook(), unix.SignalNum("SIG"+s.want.GetReload().GetSignal())
	restart := local.Needs(s.have, s.want) == local.Restart
	if s.exiting || local.AgentStops(s.want) || !restart && (hook || sig == 0) {
		return // it is for the agent's hook, or for the app's own watch
	}
	if s.before == nil {
		s.before = s.have
	}
	if !restart {
		s.log.Info("signalling the program", "signal", unix.SignalName(sig), "version", s.want.GetVersion())
		s.program.signal(sig)
		s.adopt()
		s.settled = time.After(s.settle)
		return
	}
	s.log.Info("stopping the program for a new config", "version", s.want.GetVersion())
	s.program.signalGroup(syscall.SIGTERM)
	s.stopping, s.exiting = true, local.Strategy(s.want) == schema.Shutdown
	s.settled, s.kill = nil, time.After(s.stopTimeout)
}

func (s *supervisor) forward(sig syscall.Signal) {
	// Many programs take SIGQUIT for a request to dump their stacks, and go on.
	s.exiting = s.exiting || sig == syscall.SIGTERM || sig == syscall.SIGINT
	if s.program != nil {
		s.program.signal(sig)
	}
}

// mourn decides what follows the program's end.
func (s *supervisor) mourn(ctx context.Context) {
	dead, early := s.program, s.settled != nil
	s.program, s.jitter, s.settled, s.kill = nil, nil, nil, nil
	switch {
	case s.stopping:
		if dead.killLeftovers(); !s.exiting {
			s.start()
		}
	case s.exiting || !early || s.before == nil && s.death.code == 0:
		s.exiting = true
	case s.before == nil || s.before.GetLocal() == s.have.GetLocal() || s.before.GetVersion() == s.have.GetVersion():
		// There is no other config that it is known to run on.
		s.refuse(ctx)
		s.exiting = true
	default:
		s.log.Error("the program died on the new config; waiting for the old one", "version", s.have.GetVersion(), "how", s.death.text)
		dead.killLeftovers()
		s.giveUp = time.After(rollbackPatience)
		s.refuse(ctx)
		s.consider(ctx)
	}
}

func (s *supervisor) refuse(ctx context.Context) {
	version := s.have.GetVersion()
	if local.Needs(s.have, s.want) == local.Nothing {
		version = s.want.GetVersion()
	}
	s.conn.Report(ctx, local.Supervisor, version, s.have.GetRestart(), fmt.Errorf("the program did not stay up: %s", s.death.text))
}
