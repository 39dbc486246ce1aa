package devcmd

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/resound/resound/syncer"
)

// enclosingRepository follows whichever branch is checked out.
func enclosingRepository() (syncer.Git, error) {
	here, err := os.Getwd()
	if err != nil {
		return syncer.Git{}, err
	}
	if _, err := os.Stat("resound.hcl"); err != nil {
		return syncer.Git{}, errors.New("there is no resound.hcl here; run 'resound init' to start a config repository")
	}
	for top := here; ; top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			dir, err := filepath.Rel(top, here)
			return syncer.Git{URL: top, Dir: filepath.ToSlash(dir)}, err
		}
		if top == filepath.Dir(top) {
			return syncer.Git{}, errors.New("dev ships commits, and this is not a git repository; run 'git init && git add . && git commit -m Start'")
		}
	}
}

// unborn reports whether the branch has no commit yet. Any other fault is left
// for the syncer to report.
func unborn(top string) bool {
	repo, err := git.PlainOpenWithOptions(top, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err == nil {
		_, err = repo.Head()
	}
	return errors.Is(err, plumbing.ErrReferenceNotFound)
}

// awaitCommit returns false if ctx ends first.
func awaitCommit(ctx context.Context, top string) bool {
	for unborn(top) {
		select {
		case <-time.After(pollGit):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
