package repocmd

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
)

func secretCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "secret", Short: "Make keys, and seal and open secrets"}
	cmd.AddCommand(keygenCommand(), setCommand(), getCommand())
	return cmd
}

// A scope is the env, or the one IDC of it, that a secret is for.
type scope struct{ schema.Selector }

func (s *scope) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.Env, "env", "", "the `ENV` that the secret is for")
	cmd.Flags().StringVar(&s.IDC, "idc", "", "only this `IDC` of the env")
	cli.Require(cmd, "env")
}

// fleet returns the fleet, once it is sure to have the scope.
func (s *scope) fleet(cmd *cobra.Command) (*renderer.Fleet, error) {
	if s.Env == "" || strings.ContainsAny(s.Env+s.IDC, "*/") {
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

func getCommand() *cobra.Command {
	var s scope
	var identities []string
	cmd := &cobra.Command{
		Use:     "get NAME --env ENV --identity FILE",
		Short:   "Open a secret and print its value",
		Long:    "Print the value byte for byte. With --idc, print what that IDC gets: its own secret, else the env's.",
		Example: "  resound secret get mysql.orders --env prod --identity ~/ops.key",
		Args:    secretName,
		RunE:    func(cmd *cobra.Command, args []string) error { return get(cmd, s, args[0], identities) },
	}
	s.register(cmd)
	cmd.Flags().StringArrayVar(&identities, "identity", nil, "the private key in `FILE` (repeats)")
	cli.Require(cmd, "identity")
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
