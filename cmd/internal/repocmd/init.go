package repocmd

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

//go:embed starter
var starterFiles embed.FS

const nextSteps = `
Next:
  resound check
  git init -b main && git add . && git commit -m "Start the config repository"
  resound dev      # ships each commit to hosts on this machine
`

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		Short:   "Start a config repository in the current folder",
		Long:    "Write a small config repository with one app. If any of its files exists, nothing is written.",
		Example: "  mkdir config && cd config && resound init",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return initialize(cmd) },
	}
}

func initialize(cmd *cobra.Command) error {
	starter, err := fs.Sub(starterFiles, "starter")
	if err != nil {
		return err
	}
	var wrote string
	err = fs.WalkDir(starter, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		wrote += "wrote " + name + "\n"
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s already exists, so nothing was written; run init in a new folder", name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := os.CopyFS(".", starter); err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), wrote, nextSteps)
	return err
}
