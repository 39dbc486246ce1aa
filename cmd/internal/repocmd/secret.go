package repocmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/complete"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
)

func secretCommand(more []*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "secret",
		Short:   "Make keys, and seal and open secrets",
		Example: "  resound secret keygen --out ~/ops.key\n  resound secret set mysql.orders --env prod --allow orders",
	}
	cmd.AddCommand(keygenCommand(), setCommand(), getCommand(), resealCommand(), readersCommand())
	cmd.AddCommand(more...)
	return cmd
}

// A scope is the env, or the one IDC of it, that a secret is for.
type scope struct{ schema.Selector }

func (s *scope) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.Env, "env", "", "the `ENV` that the secret is for")
	cmd.Flags().StringVar(&s.IDC, "idc", "", "only this `IDC` of the env")
}

// fleet returns the fleet, once it is sure to have the scope. Where --env may be
// left out, the scope is then all of the fleet.
func (s *scope) fleet(cmd *cobra.Command) (*renderer.Fleet, error) {
	if s.Env == "" && (cmd.Flags().Changed("env") || s.IDC != "") || strings.ContainsAny(s.Env+s.IDC, "*/") {
		return nil, cli.Usagef("--env and --idc each take one name, as in --env prod --idc bj")
	}
	fleet, diagnostics, err := renderer.LoadFleet(repository())
	if err != nil {
		return nil, err
	}
	if fleet == nil {
		return nil, report(cmd, diagnostics)
	}
	if _, err := fleet.Selector(s.String()); err != nil {
		return nil, cli.Usagef("%v", err)
	}
	return fleet, nil
}

// covers reports whether a file of the given scope lies in the folder of s.
func (s *scope) covers(fileScope string) bool {
	return s.Env == "" || strings.HasPrefix(fileScope+"/", s.String()+"/")
}

// secretName does not repeat a second argument, which is likely the value.
func secretName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return cli.Usagef("give one NAME; a value is never an argument, and comes on standard input")
	}
	return renderer.CheckSecretName(args[0])
}

// loadSecret returns nil for a secret that does not exist.
func loadSecret(cmd *cobra.Command, scope, name string) (*renderer.SecretFile, error) {
	file, diagnostics, err := renderer.LoadSecret(repository(), scope, name)
	if err != nil {
		return nil, err
	}
	return file, report(cmd, diagnostics)
}

// readSecret takes the path of a file that is meant to exist.
func readSecret(fsys fs.FS, path string) (*renderer.SecretFile, error) {
	scope, name, _ := renderer.SplitSecretPath(path)
	switch file, diagnostics, err := renderer.LoadSecret(fsys, scope, name); {
	case file != nil || err != nil:
		return file, err
	case len(diagnostics) > 0:
		return nil, errors.New(diagnostics[0].Message)
	}
	return nil, fs.ErrNotExist
}

func saveSecret(file *renderer.SecretFile) error {
	if err := os.MkdirAll(filepath.Dir(file.Path()), 0o755); err != nil {
		return err
	}
	return maybe.WriteFile(file.Path(), file.Encode(), 0o644)
}

func getCommand() *cobra.Command {
	var s scope
	var identities []string
	cmd := &cobra.Command{
		Use:               "get NAME --env ENV --identity FILE",
		Short:             "Open a secret and print its value",
		Long:              "Print the value byte for byte. With --idc, print what that IDC gets: its own secret, else the env's.",
		Example:           "  resound secret get mysql.orders --env prod --identity ~/ops.key",
		Args:              secretName,
		ValidArgsFunction: complete.Secret,
		RunE:              func(cmd *cobra.Command, args []string) error { return get(cmd, s, args[0], identities) },
	}
	s.register(cmd)
	cmd.Flags().StringArrayVar(&identities, "identity", nil, "the private key in `FILE` (repeats)")
	cli.Require(cmd, "env", "identity")
	return cmd
}

func get(cmd *cobra.Command, s scope, name string, identities []string) error {
	if _, err := s.fleet(cmd); err != nil {
		return err
	}
	file, err := loadSecret(cmd, s.String(), name)
	if file == nil && err == nil {
		file, err = loadSecret(cmd, s.Env, name)
	}
	if err != nil {
		return err
	}
	if file == nil {
		return fmt.Errorf("%s has no secret %q; see the files under secrets/%s", s, name, s.Env)
	}
	keys, err := sealed.LoadIdentities(identities)
	if err != nil {
		return err
	}
	value, err := keys.Open(file.Secret)
	if err != nil {
		return err
	}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		defer cmd.PrintErrln()
	}
	_, err = cmd.OutOrStdout().Write(value)
	return err
}
