package repocmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/renderer/importer"
	"github.com/resound/resound/schema"
)

type importing struct {
	importer.Request
	seal, dryRun, asJSON bool
}

type importReport struct {
	App   string             `json:"app"`
	Files []importer.Outcome `json:"files"`
	// Wrote is what would be written, in a dry run.
	Wrote  []string `json:"wrote"`
	Notes  []string `json:"notes,omitempty"`
	DryRun bool     `json:"dry_run,omitempty"`
}

func importCommand() *cobra.Command {
	var im importing
	cmd := &cobra.Command{
		Use:   "import --app APP FILE...",
		Short: "Turn existing config files into an app",
		Long: "Add files, or the files of a folder, to apps/APP/app.hcl as values. The result is rendered and compared\n" +
			"first; a file whose meaning would change is kept byte for byte instead, and the reason is printed.\n" +
			"Nothing is overwritten, and nothing is written if any step fails.",
		Example: "  resound import --app orders ../orders/src/main/resources/application*.yaml\n" +
			"  resound import --app gateway --seal --env prod /etc/nginx",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cli.CompleteFiles,
		RunE:              im.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&im.App, "app", "", "the `APP` to make or add to")
	flags.BoolVar(&im.seal, "seal", false, "seal likely secrets before anything is written")
	flags.StringSliceVar(&im.Seal, "env", nil, "the `ENV,...` to seal for")
	flags.BoolVar(&im.Fallbacks, "fallbacks", false, "let fallback blocks add keys to the imported values")
	flags.BoolVar(&im.dryRun, "dry-run", false, "say what would happen, and write nothing")
	flags.BoolVar(&im.asJSON, "json", false, "print the result as JSON")
	cli.Require(cmd, "app")
	return cmd
}

func (im *importing) checkFlags(cmd *cobra.Command) error {
	if err := schema.CheckName("app", im.App); err != nil {
		return cli.Usagef("--app: %v", err)
	}
	if im.seal != (len(im.Seal) > 0) {
		return cli.Usagef("--seal and --env go together, as in --seal --env prod")
	}
	slices.Sort(im.Seal)
	im.Seal = slices.Compact(im.Seal)
	for _, env := range im.Seal {
		if _, err := (&scope{schema.Selector{Env: env}}).fleet(cmd); err != nil {
			return err
		}
	}
	return nil
}

func (im *importing) run(cmd *cobra.Command, args []string) error {
	if err := im.checkFlags(cmd); err != nil {
		return err
	}
	var found importInputs
	for _, arg := range args {
		if err := found.add(arg); err != nil {
			return fmt.Errorf("%w; nothing was written", err)
		}
	}
	im.Inputs = found.inputs
	plan, err := importer.Import(cmd.Context(), repository(), im.Request)
	if err == nil && !im.dryRun {
		err = writeImport(plan.Writes)
	}
	if err != nil {
		return fmt.Errorf("%s; nothing was written", cli.OneLine(err.Error()))
	}
	r := importReport{App: im.App, Files: plan.Files, Notes: slices.Concat(found.notes, plan.Notes, im.advice(plan)), DryRun: im.dryRun}
	for _, w := range plan.Writes {
		r.Wrote = append(r.Wrote, w.Path)
	}
	if im.asJSON {
		return cli.PrintJSON(cmd, r)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), r)
	return err
}

func (im *importing) advice(plan *importer.Plan) []string {
	switch {
	case !slices.ContainsFunc(plan.Files, func(o importer.Outcome) bool { return len(o.Secrets) > 0 }):
		return nil
	case im.seal:
		return []string{"the original files still hold the sealed values; keep them out of the repository"}
	default:
		return []string{"likely secrets stay in plaintext; to seal them, import with --seal --env ENV instead of committing this"}
	}
}

func (r importReport) String() string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(cli.OneLine(fmt.Sprintf(format, args...)) + "\n") }
	for _, o := range r.Files {
		line("%s: %s", o.Name, describeOutcome(o))
		for _, s := range o.Secrets {
			place := strings.TrimSuffix(fmt.Sprintf("line %d, %s", s.Line, s.Key), ", ")
			if s.SealedAs == "" {
				line("  likely secret: %s", place)
			} else {
				line("  sealed as %s: %s", s.SealedAs, place)
			}
		}
	}
	verb := "wrote"
	if r.DryRun {
		verb = "would write"
	}
	for _, path := range r.Wrote {
		line("%s %s", verb, path)
	}
	for _, note := range r.Notes {
		line("note: %s", note)
	}
	return out.String()
}

func describeOutcome(o importer.Outcome) string {
	form := map[importer.Form]string{
		importer.Values: "values",
		importer.Layer:  fmt.Sprintf("the layer when %q of %s", o.Env, o.Of),
		importer.Source: "kept as source",
		importer.Sealed: "sealed as a whole",
	}[o.Form]
	if o.Reason == "" {
		return form
	}
	return form + ": " + o.Reason
}
