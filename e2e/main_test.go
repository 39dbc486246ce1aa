// Package e2e_test runs the built programs as separate processes on loopback.
//
// A process is one daemon, a cluster is a whole installation, and a forge is its
// git host. A scenario is a function of a rig, so that it runs both on the parts
// that need only Go and git and, under the tag "real", on etcd and Gitea.
package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "resound-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	// The test cache knows only of what this process reads, and only once the
	// tests have begun. Listing the sources makes an edit run them again.
	for _, dir := range []string{"agent", "cmd", "examples", "renderer", "schema", "syncer"} {
		if err := filepath.WalkDir(filepath.Join("..", dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "../cmd/...", "../examples/checkout").CombinedOutput(); err != nil {
		return fmt.Errorf("build the programs: %w\n%s", err, out)
	}
	return nil
})

// program returns the path of one of the project's programs.
func program(t testing.TB, name string) string {
	t.Helper()
	testkit.Must(t, build())
	return filepath.Join(binDir, name)
}

// cleanEnv holds none of the settings of whoever runs the tests.
func cleanEnv() []string {
	return slices.DeleteFunc(gittest.Env(), func(v string) bool {
		return strings.HasPrefix(v, "RESOUND_") || strings.HasPrefix(v, "ETCD_") || strings.HasPrefix(v, "NO_COLOR=")
	})
}
