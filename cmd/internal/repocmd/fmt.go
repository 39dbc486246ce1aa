package repocmd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/renderer"
)

func fmtCommand() *cobra.Command {
	var checkOnly, asJSON bool
	cmd := &cobra.Command{
		Use:   "fmt",
		Short: "Lay the repository's HCL out in the standard way",
		Long: "Rewrite resound.hcl, the resource files and each app.hcl in the standard layout, and\n" +
			"print the names of those that changed. A file that does not parse is left as it is.",
		Example: "  resound fmt\n  resound fmt --check",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return tidy(cmd, checkOnly, asJSON) },
	}
	cmd.Flags().BoolVar(&checkOnly, "check", false, "write nothing, and exit 1 if a file would change")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func tidy(cmd *cobra.Command, checkOnly, asJSON bool) error {
	changed, diagnostics, err := renderer.Tidy(repository())
	if err != nil {
		return err
	}
	out := filesReport{
		OK:    len(diagnostics) == 0 && (!checkOnly || len(changed) == 0),
		Files: append([]string{}, slices.Sorted(maps.Keys(changed))...), Diagnostics: append(renderer.Diagnostics{}, diagnostics...),
	}
	for _, name := range out.Files {
		if !checkOnly {
			// The file keeps the mode that it has.
			if err := maybe.WriteFile(name, changed[name], 0o644); err != nil {
				return err
			}
		}
		if !asJSON {
			fmt.Fprintln(cmd.OutOrStdout(), cli.OneLine(name))
		}
	}
	if asJSON {
		return printJSON(cmd, out, out.OK)
	}
	if err := report(cmd, diagnostics); err != nil || out.OK {
		return err
	}
	return fmt.Errorf("%s would change; run \"resound fmt\"", count(len(changed), "file"))
}
