package agentcmd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/resound/resound/agent/local"
	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/schema/api"
)

type execOptions struct {
	finder
	timeout, settle, stopTimeout time.Duration
}

func execCommand() *cobra.Command {
	var o execOptions
	cmd := &cobra.Command{
		Use:   "exec --app APP -- COMMAND...",
		Short: "Run a program with an app's variables and arguments, and reload it on change",
		Long: `Run a program with an app's variables and arguments, and reload it on change.

Signals go to the program, and its exit code is exec's. Given --etcd and the rest
of the daemon's flags, exec is the agent too, unless one is running already.`,
		Example:           "  resound-agent exec --app orders -- java -jar orders.jar",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cli.CompleteFiles,
		RunE:              o.exec,
	}
	o.attach(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	// RESOUND_ETCD may be meant for a daemon that is down for a moment.
	flags.Lookup("etcd").Annotations = nil
	flags.DurationVar(&o.timeout, "timeout", 0, "how long to wait for the first config (default: for ever)")
	flags.DurationVar(&o.settle, "settle", 3*time.Second, "how long the program must stay up for a reload to count")
	flags.DurationVar(&o.stopTimeout, "stop-timeout", 10*time.Second, "how long the program has to stop for a restart, before it is killed")
	return cmd
}

func (o *execOptions) exec(cmd *cobra.Command, argv []string) error {
	if min(o.timeout, o.settle, o.stopTimeout) < 0 {
		return cli.Usagef("--timeout, --settle and --stop-timeout cannot be negative")
	}
	conn, err := o.dialOne()
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := exec.LookPath(argv[0]); err != nil {
		cmd.PrintErrln("resound-agent:", err)
		if errors.Is(err, os.ErrPermission) {
			return cli.ExitCode(exitCannotRun)
		}
		return cli.ExitCode(exitNotFound)
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGALRM)
	defer signal.Stop(signals)

	// What runs beside the program goes on until the program has ended.
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer cancel()
	starting, abort := context.WithCancelCause(cmd.Context())
	defer abort(nil)
	if len(o.Etcd) > 0 && !agentAppears(starting, conn) {
		cmd.SetContext(ctx)
		wg.Go(func() { abort(o.run(cmd)) })
		agentAppears(starting, conn)
	}

	log := cli.Logger(cmd).With("app", o.Apps[0])
	waiting, stopWaiting := within(starting, o.timeout)
	defer stopWaiting()
	first, err := conn.Await(waiting, true, log)
	// Installed files must not hide that the agent within failed to start.
	if err = cmp.Or(context.Cause(starting), err); err != nil {
		return err
	}
	if first.GetSource() == local.FromFiles {
		log.Warn("no config from the agent; starting from the installed files", "version", first.GetVersion())
	}
	s := &supervisor{execOptions: o, argv: argv, conn: conn, log: log, want: first}
	latest := make(chan *api.AppConfig, 1)
	wg.Go(func() { conn.Watch(ctx, local.Supervisor, latest, log) })
	return cli.ExitCode(s.supervise(ctx, latest, signals))
}

// agentAppears allows for a daemon that was started at the same moment.
func agentAppears(ctx context.Context, conn *local.Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return conn.Reach(ctx)
}

// environment lets the program, and the SDK in it, find the same agent.
func (s *supervisor) environment() []string {
	env := append(os.Environ(), local.SupervisedVariable+"=1", "RESOUND_APP="+s.Apps[0], "RESOUND_ROOT="+s.conn.Root)
	if s.conn.Socket != "" {
		env = append(env, "RESOUND_SOCKET="+s.conn.Socket)
	} else {
		env = append(env, "RESOUND_LISTEN="+s.conn.Listen, "RESOUND_TOKEN_FILE="+s.conn.TokenFile)
	}
	return append(env, api.Strings(s.want.GetEnvVars())...)
}
