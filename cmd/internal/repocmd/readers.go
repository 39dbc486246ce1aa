package repocmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/complete"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema/sealed"
)

type readersOptions struct {
	scope
	name, recipient string
	asJSON          bool
}

type readersReport struct {
	// Complete is false in a shallow clone.
	Complete bool      `json:"complete"`
	Readings []reading `json:"results"`
	// Rotate lists, with --recipient, the files whose value it can open today.
	Rotate []string `json:"rotate,omitzero"`
	// Unreadable are the revisions that are not sealed secrets.
	Unreadable []string `json:"unreadable,omitempty"`
}

func readersCommand() *cobra.Command {
	var o readersOptions
	cmd := &cobra.Command{
		Use:   "readers [NAME]",
		Short: "Show who could ever read a secret",
		Long: "Show every key that a secret was sealed to, in any commit of any ref, and whether that opens\n" +
			"today's value. A reseal takes nothing away from a key; only a new value does. It needs no private key.",
		Example:           "  resound secret readers mysql.orders --env prod\n  resound secret readers --recipient alice",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: complete.Secret,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				o.name = args[0]
			}
			return o.run(cmd)
		},
	}
	o.register(cmd)
	cmd.Flags().StringVar(&o.recipient, "recipient", "", "list what to rotate when the holder of this `NAME` or public key leaves")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print the report as JSON")
	return cmd
}

func (o *readersOptions) run(cmd *cobra.Command) error {
	// An env that is gone from resound.hcl still has its history.
	if o.Env == "" && o.IDC != "" {
		return cli.Usagef("--idc needs --env")
	}
	all, err := readHistory(cmd.Context())
	if err != nil {
		return err
	}
	fleet, _, err := renderer.LoadFleet(repository())
	if err != nil {
		return err
	}
	r, err := o.narrow(all, fleet)
	if err != nil {
		return err
	}
	if o.asJSON {
		err = cli.PrintJSON(cmd, r)
	} else {
		err = r.print(cmd)
	}
	if err == nil && !r.Complete {
		return errors.New(`this is a shallow clone, so the list is incomplete; run "git fetch --unshallow"`)
	}
	return err
}

// narrow refuses a name that matches nothing, since an empty list would pass
// for "nothing to rotate".
func (o *readersOptions) narrow(r readersReport, today *renderer.Fleet) (readersReport, error) {
	var scopes, secrets, recipients, keys []string
	for _, x := range r.Readings {
		scopes = append(scopes, x.Scope)
		if o.covers(x.Scope) {
			secrets = append(secrets, x.Secret)
		}
		recipients = append(recipients, x.Recipients...)
		if slices.Contains(x.Recipients, o.recipient) || today != nil && today.RecipientName(x.Key) == o.recipient {
			keys = append(keys, x.Key)
		}
	}
	if key, err := sealed.ParseRecipient(o.recipient); err == nil {
		keys = append(keys, key.String())
	}
	switch {
	case !r.Complete:
	case o.Env != "" && len(secrets) == 0:
		return r, unknown("folder of secrets", o.String(), scopes)
	case o.name != "" && !slices.Contains(secrets, o.name):
		return r, unknown("secret", o.name, secrets)
	case o.recipient != "" && len(keys) == 0:
		return r, fmt.Errorf("no secret was ever sealed to that name: %w", unknown("recipient", o.recipient, recipients))
	}
	r.Readings = slices.DeleteFunc(r.Readings, func(x reading) bool {
		return !o.covers(x.Scope) || o.name != "" && x.Secret != o.name || o.recipient != "" && !slices.Contains(keys, x.Key)
	})
	if o.recipient != "" {
		r.Rotate = []string{}
		for _, x := range r.Readings {
			if x.Opens == currentValue {
				r.Rotate = append(r.Rotate, x.File)
			}
		}
		r.Rotate = slices.Compact(r.Rotate)
	}
	return r, nil
}

func (r readersReport) print(cmd *cobra.Command) error {
	for _, problem := range r.Unreadable {
		cmd.PrintErrln("warning: readers unknown for", cli.OneLine(problem))
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SCOPE\tSECRET\tRECIPIENT\tOPENS\tSINCE")
	for _, x := range r.Readings {
		opens := map[string]string{currentValue: "the current value", olderValue: "only older values", removedValue: "a secret that is gone"}[x.Opens]
		if x.Opens == currentValue && !x.Listed {
			opens += ", through history"
		}
		label := cli.KeyLabel(strings.Join(x.Recipients, ", "), x.Key)
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", cli.OneLine(x.Scope), x.Secret, cli.OneLine(label), opens, cmp.Or(x.Commit.Short(), "not committed"))
	}
	switch {
	case len(r.Rotate) > 0:
		fmt.Fprintf(w, "\nRotate %s:\n", count(len(r.Rotate), "secret"))
		for _, file := range r.Rotate {
			fmt.Fprintln(w, " ", cli.OneLine(file))
		}
	case r.Rotate != nil && r.Complete:
		fmt.Fprintln(w, "\nThis recipient opens no current value.")
	}
	return w.Flush()
}
