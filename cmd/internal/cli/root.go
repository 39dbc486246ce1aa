package cli

import (
	"os"

	"github.com/spf13/cobra"
)

// Resound returns the root of the resound program, with these commands under it.
func Resound(commands ...*cobra.Command) *cobra.Command {
	var dir string
	root := &cobra.Command{
		Use:   "resound",
		Short: "Ship configuration from git to hosts, and confirm that they run it",
		Example: `  mkdir config && cd config && resound init
  git init -b main && git add . && git commit -m Start
  resound dev`,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if dir == "" {
				return nil
			}
			return os.Chdir(dir)
		},
	}
	root.PersistentFlags().StringVarP(&dir, "directory", "C", "", "run as if started in `DIR`")
	root.AddCommand(commands...)
	return root
}
