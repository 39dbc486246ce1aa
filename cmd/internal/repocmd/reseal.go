package repocmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/complete"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema/sealed"
)

type resealing struct {
	scope
	identities []string
	force      bool

	keys *sealed.Keyring
	// dropped is whether a key has lost a secret.
	dropped bool
}

func resealCommand() *cobra.Command {
	var r resealing
	cmd := &cobra.Command{
		Use:   "reseal [NAME...] --identity FILE",
		Short: "Seal secrets to the recipients that resound.hcl now names",
		Long: "Seal again each secret whose recipients have changed. Values and versions stay, so hosts reload nothing.\n" +
			"A file that the keys cannot open stays as it is; the others are done, and the command exits 1.",
		Example:           "  resound secret reseal --identity ~/ops.key\n  resound secret reseal mysql.orders --env prod --force --identity ~/ops.key",
		ValidArgsFunction: complete.Secrets,
		RunE:              r.run,
	}
	r.register(cmd)
	cmd.Flags().StringArrayVar(&r.identities, "identity", nil, "open secrets with the private key in `FILE` (repeats)")
	cmd.Flags().BoolVar(&r.force, "force", false, "also reseal the files whose sealed_to is right")
	return cmd
}

func (r *resealing) run(cmd *cobra.Command, names []string) error {
	fleet, err := r.fleet(cmd)
	if err != nil {
		return err
	}
	paths, err := r.choose(names)
	if err != nil {
		return err
	}
	if r.keys, err = sealed.LoadIdentities(r.identities); err != nil {
		return err
	}
	done, failed := 0, 0
	for _, path := range paths {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if changed, err := r.reseal(cmd, fleet, path); err != nil {
			cmd.PrintErrln(cli.OneLine(fmt.Sprintf("%s is left as it was: %v", path, err)))
			failed++
		} else if changed {
			done++
		}
	}
	if r.dropped {
		cmd.PrintErrln(`A dropped key still opens these values in git's history; "resound secret readers" says which to replace.`)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%d resealed, %d up to date\n", done, len(paths)-done-failed)
	if failed > 0 {
		return fmt.Errorf("%s could not be resealed", count(failed, "file"))
	}
	return nil
}

// choose returns the paths of the secrets with these names or, with none, of all.
func (r *resealing) choose(names []string) (chosen []string, _ error) {
	paths, err := renderer.SecretPaths(repository())
	if err != nil {
		return nil, err
	}
	var known []string
	for _, path := range paths {
		if scope, name, ok := renderer.SplitSecretPath(path); ok && r.covers(scope) {
			if known = append(known, name); len(names) == 0 || slices.Contains(names, name) {
				chosen = append(chosen, path)
			}
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, unknown("secret", name, known)
		}
	}
	return chosen, nil
}

func unknown(kind, name string, known []string) error {
	// Cut short, because what people paste by mistake is a private key.
	return cli.Usagef("unknown %s %.20q; %s", kind, name, renderer.Suggest(name, slices.Compact(slices.Sorted(slices.Values(known)))))
}

func (r *resealing) reseal(cmd *cobra.Command, fleet *renderer.Fleet, path string) (changed bool, _ error) {
	file, err := readSecret(repository(), path)
	if err != nil {
		return false, err
	}
	recipients, err := fleet.SealTo(file.Scope, file.Allow)
	if err != nil {
		return false, err
	}
	had := slices.Compact(slices.Sorted(slices.Values(file.SealedTo)))
	if !r.force && slices.EqualFunc(had, recipients, func(key string, to sealed.Recipient) bool { return key == to.String() }) {
		return false, nil
	}
	if file.Secret, err = r.keys.Reseal(file.Secret, recipients); err != nil {
		return false, err
	}
	if err := saveSecret(file); err != nil {
		return false, err
	}
	added, dropped := namesOfOnly(fleet, file.SealedTo, had), namesOfOnly(fleet, had, file.SealedTo)
	line := "resealed " + path
	if added != "" {
		line += "; added " + added
	}
	if dropped != "" {
		line, r.dropped = line+"; dropped "+dropped, true
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), cli.OneLine(line))
	return true, err
}

// namesOfOnly words the keys that are not among the others.
func namesOfOnly(fleet *renderer.Fleet, keys, others []string) string {
	var names []string
	for _, key := range keys {
		if !slices.Contains(others, key) {
			names = append(names, cli.KeyLabel(fleet.RecipientName(key), key))
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
