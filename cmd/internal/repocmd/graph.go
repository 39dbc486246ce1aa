package repocmd

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/graph"
)

var graphFormats = []string{"table", "json", "dot", "mermaid"}

func graphCommand() *cobra.Command {
	var target, format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "graph",
		Short: "Show which apps depend on which resources and apps",
		Long: "Show what each app depends on: the resources that it refers to, the apps that provide\n" +
			"those, and the addresses that it writes out.",
		Example: "  resound graph\n  resound graph --target prod --format dot | dot -Tsvg >prod.svg",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				format = "json"
			}
			return drawGraph(cmd, target, format)
		},
	}
	cmd.Flags().StringVar(&target, "target", "*", "only the targets that `SELECTOR` matches, such as prod, */bj or prod/bj")
	cmd.Flags().StringVar(&format, "format", "table", "`FORMAT` is table, json, dot or mermaid")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	cli.CompleteWords(cmd, "format", "table", "json", "dot", "mermaid")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}

func drawGraph(cmd *cobra.Command, target, format string) error {
	if !slices.Contains(graphFormats, format) {
		return cli.Usagef("unknown --format %q; %s", format, renderer.Suggest(format, graphFormats))
	}
	result, err := renderAll(cmd)
	if err != nil {
		return err
	}
	sel, err := result.Fleet.Selector(target)
	if err != nil {
		return cli.Usagef("--target: %v", err)
	}
	g, err := graph.Build(cmd.Context(), result, repository(), sel)
	if err != nil {
		return err
	}
	switch format {
	case "json":
		err = cli.PrintJSON(cmd, g)
	case "dot":
		_, err = fmt.Fprint(cmd.OutOrStdout(), g.DOT())
	case "mermaid":
		_, err = fmt.Fprint(cmd.OutOrStdout(), g.Mermaid())
	default:
		rows := [][]string{{"APP", "DEPENDS ON", "TARGETS", "HOW"}}
		for _, e := range g.Edges {
			rows = append(rows, []string{e.From.Name, string(e.To.Kind) + " " + e.To.Name, targetList(result.Fleet, e.Targets), e.Label()})
		}
		err = printTable(cmd, rows)
	}
	return cmp.Or(err, noteErrors(cmd, result))
}
