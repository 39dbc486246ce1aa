package repocmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/complete"
)

type ldflagsReport struct {
	LDFlags string `json:"ldflags"`
}

func ldflagsCommand() *cobra.Command {
	var target string
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "ldflags APP --target TARGET",
		Short:             "Print an app's build values for the Go compiler",
		Long:              "Print an app's build block as -X flags, quoted as the go command splits them.",
		Example:           "  flags=$(resound -C ../config ldflags checkout --target prod/bj) && go build -ldflags \"$flags\"",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: complete.App,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := renderAll(cmd)
			if err != nil {
				return err
			}
			app, t, err := shipping(cmd, result, args[0], target)
			if err != nil {
				return err
			}
			if asJSON {
				return cli.PrintJSON(cmd, ldflagsReport{app.LDFlags[t]})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), app.LDFlags[t])
			return err
		},
	}
	cmd.Flags().StringVar(&target, "target", "", "the `TARGET` to build for, such as prod/bj")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cli.Require(cmd, "target")
	return cmd
}
