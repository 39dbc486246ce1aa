// Package proc builds the project's programs and runs them as processes, for
// the tests of the whole system.
package proc

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
)

var binDir string

// Main is the TestMain of a package that uses Program or Build.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "resound-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// Root is the folder that holds go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../../..")
}

var buildPrograms = sync.OnceValue(func() error {
	// The test cache knows only of what this process reads, and only once the
	// tests have begun. Listing the sources makes an edit run them again.
	for _, dir := range []string{"agent", "cmd", "examples", "renderer", "schema", "syncer"} {
		if err := filepath.WalkDir(filepath.Join(Root(), dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return build("./cmd/...", "./examples/checkout")
})

func build(packages ...string) error {
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-trimpath", "-tags=grpcnotrace", "-ldflags=-s -w", "-o", binDir}, packages...)...)
	// As in the Makefile, so that the tests run what is shipped and compile it only once.
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", packages, err, out)
	}
	return nil
}

// Program returns the path of one of the project's programs.
func Program(t testing.TB, name string) string {
	t.Helper()
	testkit.Must(t, buildPrograms())
	return filepath.Join(binDir, name)
}

// Build compiles a main package that only tests use, given as "./FOLDER",
// in the same way as the project's programs, and returns its path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	testkit.Must(t, build(pkg))
	return filepath.Join(binDir, filepath.Base(pkg))
}

// Env holds none of the settings of whoever runs the tests.
func Env() []string {
	return slices.DeleteFunc(gittest.Env(), func(v string) bool {
		return strings.HasPrefix(v, "RESOUND_") || strings.HasPrefix(v, "ETCD_") || strings.HasPrefix(v, "NO_COLOR=")
	})
}
