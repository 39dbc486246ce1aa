//go:build linux

package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

var programs = []string{"resound", "resound-agent", "resound-kube"}

// runMainJob starts a config repository with the programs in bin, and ships two commits.
func runMainJob(t *testing.T, bin string) {
	repo, resound := gittest.New(t), filepath.Join(bin, "resound")
	newShell(t, repo.Dir).run(resound, "init")
	first := repo.Commit("Start", nil)
	dev := proc.New(t, "dev", resound, "dev")
	dev.Dir = repo.Dir
	dev.Start()

	shipped := func(commit schema.Commit, greeting string) {
		t.Helper()
		dev.AwaitLog(string(commit) + " resound success hello: 4/4 hosts written")
		rendered := t.TempDir()
		newShell(t, repo.Dir).run(resound, "render", "--out", rendered)
		for _, target := range []string{"staging/main", "prod/main"} {
			want := read(t, rendered, target, "hello/config.yaml")
			if !strings.Contains(want, greeting+" from "+target) {
				t.Errorf("%s renders:\n%s", target, want)
			}
			for _, host := range []string{"host-1", "host-2"} {
				if got := read(t, repo.Dir, ".resound-dev/hosts", target, host, "hello/config.yaml"); got != want {
					t.Errorf("%s in %s has:\n%s\nwant:\n%s", host, target, got, want)
				}
			}
		}
	}
	shipped(first, "Hello")
	shipped(repo.Commit("Greet otherwise, and bake less", map[string]string{
		"apps/hello/app.hcl": strings.Replace(read(t, repo.Dir, "apps/hello/app.hcl"), "Hello", "Howdy", 1),
		"resound.hcl":        strings.Replace(read(t, repo.Dir, "resound.hcl"), `"5s"`, `"10ms"`, 1),
	}), "Howdy")
	dev.Stop(syscall.SIGINT)
}

func requireVersion(t *testing.T, bin, part string) {
	t.Helper()
	for _, name := range programs {
		if out := newShell(t, bin).run(filepath.Join(bin, name), "--version"); !strings.Contains(out, part) {
			t.Errorf("%q lacks %q", out, part)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	testkit.Must(t, err)
	return string(content)
}
