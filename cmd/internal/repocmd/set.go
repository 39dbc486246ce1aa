package repocmd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
)

// maxSecretBytes keeps the armored file within the size of an HCL file.
const maxSecretBytes = 1 << 20

type sealing struct {
	scope
	allow       []string
	keepNewline bool
}

func setCommand() *cobra.Command {
	var s sealing
	cmd := &cobra.Command{
		Use:   "set NAME --env ENV",
		Short: "Seal the value on standard input",
		Long: "Seal a value to the recipients in resound.hcl, and write it under secrets/. It needs no private key.\n\n" +
			"A value of one line loses its final line break, so that echo works. A value of several\n" +
			"lines, such as a PEM file, is kept byte for byte.",
		Example: "  echo \"$PASSWORD\" | resound secret set mysql.orders --env prod --allow orders\n" +
			"  resound secret set tls.key --env prod --idc bj --allow gateway < tls.key",
		Args: secretName,
		RunE: func(cmd *cobra.Command, args []string) error { return s.run(cmd, args[0]) },
	}
	s.register(cmd)
	cmd.Flags().StringSliceVar(&s.allow, "allow", nil, "the `APP,...` that may receive it (default: as before)")
	cmd.Flags().BoolVar(&s.keepNewline, "keep-newline", false, "keep the final line break of a one-line value")
	return cmd
}

func (s *sealing) run(cmd *cobra.Command, name string) error {
	for i, app := range s.allow {
		s.allow[i] = strings.TrimSpace(app)
		if err := schema.CheckName("app", s.allow[i]); err != nil {
			return cli.Usagef("--allow: %v", err)
		}
	}
	fleet, err := s.fleet(cmd)
	if err != nil {
		return err
	}
	old, err := loadSecret(cmd, s.String(), name)
	if err != nil {
		return err
	}
	file := renderer.SecretFile{Allow: slices.Compact(slices.Sorted(slices.Values(s.allow))), SealedTo: fleet.Keys(s.Selector)}
	if old != nil && !cmd.Flags().Changed("allow") {
		file.Allow = old.Allow
	}
	if file.Secret, err = s.seal(cmd, name, file.SealedTo); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file.Path()), 0o755); err != nil {
		return err
	}
	if err := maybe.WriteFile(file.Path(), file.Encode(), 0o644); err != nil {
		return err
	}
	if len(file.Allow) == 0 {
		cmd.PrintErrf("No app may receive this secret yet; add one to allow in %s.\n", file.Path())
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s, sealed to %s\n", file.Path(), count(len(file.SealedTo), "recipient"))
	return err
}

func (s *sealing) seal(cmd *cobra.Command, name string, keys []string) (_ schema.Secret, err error) {
	if len(keys) == 0 {
		return schema.Secret{}, fmt.Errorf(`%s has no recipients; run "resound secret keygen", put the public key in a recipient block of resound.hcl, and name that in the env's recipients`, s)
	}
	recipients := make([]sealed.Recipient, len(keys))
	for i, key := range keys {
		if recipients[i], err = sealed.ParseRecipient(key); err != nil {
			return schema.Secret{}, err
		}
	}
	value, err := readValue(cmd)
	if err != nil {
		return schema.Secret{}, fmt.Errorf("read the value: %w", err)
	}
	if len(value) > maxSecretBytes {
		return schema.Secret{}, fmt.Errorf("a secret holds at most %d MiB", maxSecretBytes>>20)
	}
	if line, rest, ended := bytes.Cut(value, []byte("\n")); ended && len(rest) == 0 && !s.keepNewline {
		value = bytes.TrimSuffix(line, []byte("\r"))
	}
	if len(value) == 0 {
		// Far more often a failed command or an unset variable than a wish.
		return schema.Secret{}, errors.New("the value on standard input is empty, so nothing was written")
	}
	return sealed.Seal(s.String(), name, value, recipients)
}

// readValue gives up when the command is interrupted, which a read does not notice.
func readValue(cmd *cobra.Command) ([]byte, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxSecretBytes+1)) }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		state, err := term.GetState(fd)
		if err != nil {
			return nil, err
		}
		defer term.Restore(fd, state) //nolint:errcheck // nothing is left to try
		defer cmd.PrintErrln()
		cmd.PrintErr("Value (one line, not shown): ")
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var value []byte
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	}
}
