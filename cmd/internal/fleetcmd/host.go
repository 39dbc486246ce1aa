package fleetcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
)

type forgetRow struct {
	Target schema.Target `json:"target"`
	Apps   []string      `json:"apps"`
	Error  string        `json:"error,omitempty"`
}

func hostCommand() *cobra.Command {
	var s scope
	forget := &cobra.Command{
		Use:   "forget NAME",
		Short: "Stop waiting for a host that is gone",
		Long: `Take a host out of every roster, so that no release waits for it.

A host that still runs its agent joins again with its next echo.`,
		Example: "  resound host forget web-7 --target prod/bj",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return forgetHost(cmd, &s, args[0]) },
	}
	s.register(forget)
	cmd := &cobra.Command{Use: "host", Short: "Manage the roster of hosts", Example: forget.Example}
	cmd.AddCommand(forget)
	return cmd
}

func forgetHost(cmd *cobra.Command, s *scope, name string) error {
	if err := schema.CheckInstance(name); err != nil {
		return cli.Usagef("%w", err)
	}
	r, err := eachTarget(cmd.Context(), s, func(session *proxy.Session) []forgetRow {
		switch apps, err := session.Forget(name); {
		case err != nil:
			return []forgetRow{{Target: session.Target(), Error: err.Error()}}
		case len(apps) > 0:
			return []forgetRow{{Target: session.Target(), Apps: apps}}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(r.Rows)+len(r.Unreachable) == 0 {
		return fmt.Errorf("no roster has a host %q", name)
	}
	err = r.print(cmd, s.json, func(t *table, row forgetRow) {
		if row.Error != "" {
			t.add(schema.Error, row.Target.String(), name, row.Error)
		} else {
			t.add("", row.Target.String(), name, "forgotten by "+strings.Join(row.Apps, ", "))
		}
	}, "TARGET", "HOST", "RESULT")
	if slices.ContainsFunc(r.Rows, func(row forgetRow) bool { return row.Error != "" }) {
		err = errors.Join(err, errors.New("the host was not forgotten everywhere"))
	}
	return err
}
