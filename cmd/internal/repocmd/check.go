package repocmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/resound/resound/renderer"
)

type checkReport struct {
	OK          bool                 `json:"ok"`
	Apps        int                  `json:"apps"`
	Targets     int                  `json:"targets"`
	Diagnostics renderer.Diagnostics `json:"diagnostics"`
}

func checkCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Report every mistake in the config repository",
		Long:    "Render every app for each of its targets, and report every mistake with its place.\nIt needs no key and writes nothing.",
		Example: "  resound check\n  resound -C ../config check --json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return check(cmd, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func check(cmd *cobra.Command, asJSON bool) error {
	result, err := renderer.Render(cmd.Context(), repository())
	if err != nil {
		return err
	}
	r := checkReport{Apps: len(result.Apps), Diagnostics: append(renderer.Diagnostics{}, result.AllDiagnostics()...)}
	errs := len(r.Diagnostics.Errors())
	r.OK = errs == 0
	if result.Fleet != nil {
		r.Targets = len(result.Fleet.Sites)
	}
	if asJSON {
		return printJSON(cmd, r, r.OK)
	}
	if err := report(cmd, r.Diagnostics); err != nil {
		cmd.PrintErrln(count(errs, "error"))
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "ok: %s, %s\n", count(r.Apps, "app"), count(r.Targets, "target"))
	return err
}
