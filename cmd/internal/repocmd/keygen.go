package repocmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/resound/resound/schema/sealed"
)

func keygenCommand() *cobra.Command {
	var out string
	var postQuantum bool
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make a key pair",
		Long: "Make an age key pair. The private key goes to standard output or to --out, and must\n" +
			"stay out of git. The public key goes in a recipient block of resound.hcl.",
		Example: "  resound secret keygen --out ~/ops.key",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return keygen(cmd, out, postQuantum) },
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "write the private key to `FILE`, which must not exist")
	cmd.Flags().BoolVar(&postQuantum, "post-quantum", false, "make an age1pq1 key, which cannot share a secret with other kinds")
	return cmd
}

func keygen(cmd *cobra.Command, out string, postQuantum bool) error {
	generate := sealed.GenerateIdentity
	if postQuantum {
		generate = sealed.GeneratePostQuantumIdentity
	}
	identity, recipient, err := generate()
	if err != nil {
		return err
	}
	content := fmt.Sprintf("# created: %s\n# public key: %s\n%s\n", time.Now().Format(time.RFC3339), recipient, identity)
	if out == "" {
		_, err = fmt.Fprint(cmd.OutOrStdout(), content)
	} else {
		err = writeKey(out, content)
	}
	if err == nil {
		cmd.PrintErrln("Public key:", recipient)
	}
	return err
}

func writeKey(name, content string) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and a key is never overwritten; choose another name", name)
	} else if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return cmp.Or(err, f.Sync(), f.Close())
}
