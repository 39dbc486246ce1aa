package repocmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
)

// renderAll fails only where there is no fleet to ask about.
func renderAll(cmd *cobra.Command) (*renderer.Result, error) {
	result, err := renderer.Render(cmd.Context(), repository())
	if err != nil {
		return nil, err
	}
	if result.Fleet == nil {
		return nil, report(cmd, result.Diagnostics)
	}
	return result, nil
}

// shipping returns an app and the one target that the selector names, provided
// that the app renders there.
func shipping(cmd *cobra.Command, result *renderer.Result, name, selector string) (*renderer.App, schema.Target, error) {
	var none schema.Target
	app := result.Apps[name]
	if app == nil {
		return nil, none, cli.Usagef("unknown app %q; %s", name, renderer.Suggest(name, slices.Collect(maps.Keys(result.Apps))))
	}
	sel, err := result.Fleet.Selector(selector)
	if err != nil {
		return nil, none, cli.Usagef("--target: %v", err)
	}
	sites := slices.DeleteFunc(slices.Clone(result.Fleet.Sites), func(s renderer.Site) bool { return !sel.Matches(s.Target) })
	if len(sites) != 1 {
		return nil, none, cli.Usagef("--target: %q is %d targets; name one, such as %s", selector, len(sites), sites[0].Target)
	}
	t := sites[0].Target
	if app.Held[t] {
		return nil, none, report(cmd, app.Diagnostics.Errors())
	}
	if _, ok := app.Bundles[t]; !ok {
		return nil, none, fmt.Errorf("app %q does not run in %s; see targets in its app.hcl", name, t)
	}
	return app, t, nil
}

// noteErrors says that an answer about the whole repository may lack something.
func noteErrors(cmd *cobra.Command, result *renderer.Result) error {
	errs := result.AllDiagnostics().Errors()
	if len(errs) > 0 {
		cmd.PrintErrln("This may be incomplete, because the repository has errors:")
	}
	return report(cmd, errs)
}

func printTable(cmd *cobra.Command, rows [][]string) error {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cli.OneLine(cell)
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	if err := w.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(b.String()) {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// targetList words targets, with an env's name for all of its IDCs.
func targetList(fleet *renderer.Fleet, targets []schema.Target) string {
	if len(targets) == len(fleet.Sites) {
		return "all"
	}
	var names []string
	for _, t := range slices.SortedFunc(slices.Values(targets), schema.Target.Compare) {
		if slices.ContainsFunc(fleet.Sites, func(s renderer.Site) bool { return s.Target.Env == t.Env && !slices.Contains(targets, s.Target) }) {
			names = append(names, t.String())
		} else {
			names = append(names, t.Env)
		}
	}
	return strings.Join(slices.Compact(names), ", ")
}
