package fleetcmd

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/complete"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

type entryRow struct {
	Target  schema.Target  `json:"target"`
	App     string         `json:"app"`
	Action  schema.Action  `json:"action"`
	Commit  schema.Commit  `json:"commit"`
	Version schema.Version `json:"version"`
	Digest  schema.Digest  `json:"digest"`
	Outcome schema.Outcome `json:"outcome,omitempty"`
	schema.Note
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func historyCommand() *cobra.Command {
	var s scope
	cmd := &cobra.Command{
		Use:               "history APP",
		Short:             "List an app's last releases and operator actions",
		Example:           "  resound history orders --target prod/bj",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: complete.App,
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := eachTarget(cmd.Context(), &s, func(session *proxy.Session) (rows []entryRow) {
				for _, e := range session.State.Heads[args[0]].History {
					rows = append(rows, entryRow{session.Target(), args[0], e.Action, e.Commit, e.Version, e.Digest, e.Outcome, e.Note})
				}
				return rows
			})
			if err != nil {
				return err
			}
			if len(r.Rows)+len(r.Unreachable) == 0 {
				return fmt.Errorf("no target has a release of %q", args[0])
			}
			return r.print(cmd, s.json, func(t *table, e entryRow) {
				t.add(outcomeStates[e.Outcome], e.Target.String(), localTime(e.When), string(e.Action), e.Commit.Short(), string(e.Version), orDash(string(e.Outcome)), e.Who, e.Why)
			}, "TARGET", "WHEN", "ACTION", "COMMIT", "VERSION", "OUTCOME", "WHO", "WHY")
		},
	}
	s.register(cmd)
	return cmd
}

var outcomeStates = map[schema.Outcome]schema.State{schema.Rolling: schema.Pending, schema.Confirmed: schema.Success, schema.Refused: schema.Failure}

func pinsCommand() *cobra.Command {
	var s scope
	cmd := &cobra.Command{
		Use:     "pins",
		Short:   "List the apps that are pinned or paused, and so do not follow git",
		Example: "  resound pins\n  resound pins --target prod --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := eachTarget(cmd.Context(), &s, pinsOf)
			if err != nil {
				return err
			}
			if len(r.Rows)+len(r.Unreachable) == 0 && !s.json {
				cmd.PrintErrln("Nothing is pinned or paused.")
			}
			return r.print(cmd, s.json, func(t *table, e entryRow) {
				t.add("", e.Target.String(), e.App, string(e.Action), e.Commit.Short(), string(e.Version), localTime(e.When), e.Who, e.Why)
			}, "TARGET", "APP", "BY", "COMMIT", "VERSION", "SINCE", "WHO", "WHY")
		},
	}
	s.register(cmd)
	return cmd
}

func pinsOf(session *proxy.Session) (rows []entryRow) {
	for _, app := range slices.Sorted(maps.Keys(session.State.Heads)) {
		h := session.State.Heads[app]
		add := func(action schema.Action, note *schema.Note) {
			if r := h.Top(); note != nil {
				rows = append(rows, entryRow{session.Target(), app, action, r.Commit, r.Version, r.Digest, "", *note})
			}
		}
		add(schema.ActRollback, h.Pin)
		add(schema.ActPause, h.Paused)
	}
	return rows
}
