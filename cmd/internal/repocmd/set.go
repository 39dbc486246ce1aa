package repocmd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/complete"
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
			"lines, such as a PEM file, or one that is not text, is kept byte for byte.",
		Example: "  echo \"$PASSWORD\" | resound secret set mysql.orders --env prod --allow orders\n" +
			"  resound secret set tls.key --env prod --idc bj --allow gateway < tls.key",
		Args:              secretName,
		ValidArgsFunction: complete.Secret,
		RunE:              func(cmd *cobra.Command, args []string) error { return s.run(cmd, args[0]) },
	}
	s.register(cmd)
	cli.Require(cmd, "env")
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
	if old != nil && err == nil {
		err = checkLetterCase(repository(), old.Path())
	}
	if err != nil {
		return err
	}
	file := renderer.SecretFile{Allow: slices.Compact(slices.Sorted(slices.Values(s.allow)))}
	if old != nil && !cmd.Flags().Changed("allow") {
		file.Allow = old.Allow
	}
	recipients, err := fleet.SealTo(s.String(), file.Allow)
	if err != nil {
		return err
	}
	if file.Secret, err = s.seal(cmd, name, recipients); err != nil {
		return err
	}
	if err := saveSecret(&file); err != nil {
		return err
	}
	s.warnOfShadows(cmd, fleet, name)
	if len(file.Allow) == 0 {
		cmd.PrintErrf("No app may receive this secret yet; add one to allow in %s.\n", file.Path())
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s, sealed to %s\n", file.Path(), count(len(file.SealedTo), "recipient"))
	return err
}

// checkLetterCase takes a path that could be opened. On macOS and Windows that may
// be the file of another secret, whose value would be lost.
func checkLetterCase(repo fs.FS, path string) error {
	paths, err := renderer.SecretPaths(repo)
	if err != nil || slices.Contains(paths, path) {
		return err
	}
	return fmt.Errorf("%s differs only in letter case from a secret that exists, and this file system cannot hold both", path)
}

func (s *sealing) warnOfShadows(cmd *cobra.Command, fleet *renderer.Fleet, name string) {
	for _, site := range fleet.Sites {
		own := renderer.SecretFile{Secret: schema.Secret{Scope: site.Target.String(), Name: name}}
		if _, err := os.Lstat(own.Path()); err == nil && s.IDC == "" && s.Matches(site.Target) {
			cmd.PrintErrf("warning: %s does not get this value, as %s shadows it; set that too with --idc %s, or delete it\n", site.Target, own.Path(), site.Target.IDC)
		}
	}
}

func (s *sealing) seal(cmd *cobra.Command, name string, recipients []sealed.Recipient) (schema.Secret, error) {
	value, err := readValue(cmd)
	if err != nil {
		return schema.Secret{}, fmt.Errorf("read the value: %w", err)
	}
	if len(value) > maxSecretBytes {
		return schema.Secret{}, fmt.Errorf("a secret holds at most %d MiB", maxSecretBytes>>20)
	}
	// A random key ends in a line break once in 256 times.
	isText := utf8.Valid(value) && !bytes.Contains(value, []byte{0})
	if line, rest, ended := bytes.Cut(value, []byte("\n")); isText && ended && len(rest) == 0 && !s.keepNewline {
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
		read = func() ([]byte, error) { return readTyped(fd) }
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

func readTyped(fd int) ([]byte, error) {
	// A terminal drops the rest of a longer line without a word.
	const longestLine = 4095
	value, err := term.ReadPassword(fd)
	if len(value) >= longestLine {
		return nil, errors.New("it is too long for a terminal; pipe it in")
	}
	return value, err
}
