//go:build linux

// Package install_test installs Resound as users do, away from this checkout.
package install_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit/gittest"
)

// A shell runs programs in one folder, and fails the test if they do.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, dir string) shell { return shell{t, dir, proc.Env()} }

// builder keeps HOME, where Go has its caches, and drops what an outer make or git passes down.
func builder(t *testing.T, dir string, env ...string) shell {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "MAKE") || strings.HasPrefix(v, "VERSION=")
	})
	return shell{t, dir, append(inherited, env...)}
}

func (s shell) try(argv ...string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (s shell) run(argv ...string) string {
	s.t.Helper()
	out, err := s.try(argv...)
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", strings.Join(argv, " "), err, out)
	}
	return out
}

// cloneSource commits the work tree as it stands to a repository of the test's
// own, and clones that by its URL.
func cloneSource(t *testing.T) (dir string) {
	origin := gittest.New(t)
	origin.Git("--work-tree", proc.Root(), "add", "--all")
	origin.Git("commit", "--quiet", "--message", "Snapshot")
	dir = t.TempDir()
	origin.Git("clone", "--quiet", "file://"+origin.Dir, dir)
	return dir
}
