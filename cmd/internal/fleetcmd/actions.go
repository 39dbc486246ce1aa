package fleetcmd

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/complete"
	"github.com/resound/resound/schema"
)

func actionCommands() []*cobra.Command {
	return []*cobra.Command{
		rollbackCommand(),
		restartCommand(),
		actionCommand(schema.ActUnpin, "Let a pinned app follow git again",
			"Hosts stay where they are until the syncer rolls git's release out to them, by its steps."),
		actionCommand(schema.ActRetry, "Try a failed release again",
			"A bundle that a host has refused is never tried again without this. The syncer starts it from the first step."),
		actionCommand(schema.ActPause, "Stop an app's rollout where it is",
			"No further host takes any release until 'resound resume'. A release that fails is still rolled back."),
		actionCommand(schema.ActResume, "Let a paused rollout go on", "Its timeout starts afresh."),
	}
}

func newAction(action schema.Action, short, more string) (*cobra.Command, *operation) {
	o := &operation{}
	o.order.Action = action
	cmd := &cobra.Command{
		Use:               string(action) + " APP --target SELECTOR",
		Short:             short,
		Long:              short + ".\n\n" + more,
		Example:           "  resound " + string(action) + " orders --target prod",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: complete.App,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	o.register(cmd)
	cmd.Flags().StringVar(&o.order.Why, "reason", "", "why, for the history")
	return cmd, o
}

func actionCommand(action schema.Action, short, more string) *cobra.Command {
	cmd, _ := newAction(action, short, more)
	return cmd
}

func restartCommand() *cobra.Command {
	cmd, o := newAction(schema.ActRestart, "Restart an app on its hosts, by its rollout's steps",
		"No config changes. It stops at the first step that fails, and takes the steps itself if no syncer does.")
	cmd.Flags().DurationVar(&o.timeout, "timeout", time.Hour, "how long to wait for the hosts; 0 does not wait")
	return cmd
}

func rollbackCommand() *cobra.Command {
	cmd, o := newAction(schema.ActRollback, "Put an earlier release back on all hosts, and pin it",
		`It needs neither the git host nor the syncer. The pin holds until 'resound unpin', or
until git renders the pinned version, as a revert does.`)
	cmd.Use = "rollback (APP --target SELECTOR | --commit SHA) --reason TEXT"
	cmd.Example = `  resound rollback orders --target prod --reason "pool exhausted"
  resound rollback orders --target prod/bj --to 1a2b3c4 --reason "last good release" --dry-run
  resound rollback --commit 5d6e7f8 --reason "wrong database host"`
	cmd.Args = cobra.MaximumNArgs(1)
	flags := cmd.Flags()
	flags.StringVar(&o.commit, "commit", "", "roll back all that this `commit` changed")
	flags.StringVar(&o.order.To, "to", "", "go to this `commit or version` of the history (default: the release before)")
	flags.BoolVar(&o.order.OldSecrets, "old-secrets", false, "allow a release whose secrets have since been replaced")
	flags.BoolVar(&o.order.DryRun, "dry-run", false, "only say what would be pinned")
	flags.DurationVar(&o.timeout, "timeout", 30*time.Second, "how long to wait for the hosts; 0 does not wait")
	cmd.MarkFlagsMutuallyExclusive("commit", "to")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		app := strings.Join(args, "")
		switch {
		case app == "" && o.commit == "":
			return cli.Usagef("name an app, or give --commit")
		case strings.TrimSpace(o.order.Why) == "" && !o.order.DryRun:
			return cli.Usagef("give --reason, for whoever finds the pin")
		}
		for _, name := range []*string{&o.commit, &o.order.To} {
			if *name != "" && err == nil {
				*name, err = resolve(*name)
			}
		}
		if err != nil {
			return err
		}
		return o.run(cmd, app)
	}
	return cmd
}
