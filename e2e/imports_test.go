package e2e_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

const modulePrefix = "github.com/resound/resound/"

// mayImport gives each top folder the others that it may import, tests aside.
// Only "e2e" lists "internal", which holds the test kit.
var mayImport = map[string][]string{
	"schema":   {},
	"renderer": {"schema"},
	"syncer":   {"schema", "renderer"},
	"agent":    {"schema"},
	"cmd":      {"schema", "renderer", "syncer", "agent"},
	"examples": {"schema", "agent"},
	"e2e":      {"schema", "renderer", "syncer", "agent", "internal"},
	"internal": {"schema"},
}

type goPackage struct {
	ImportPath    string
	Imports, Deps []string
}

// listPackages leaves out tests, and keys by the path inside the module.
func listPackages(t *testing.T) map[string]goPackage {
	t.Helper()
	// The test cache does not see what go list reads, but it sees this walk.
	testkit.Must(t, filepath.WalkDir("..", func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && d.Name() != ".." && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		return err
	}))
	cmd := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-tags=real", "-json=ImportPath,Imports,Deps", "./...")
	cmd.Dir, cmd.Stderr = "..", t.Output()
	out, err := cmd.Output()
	testkit.Must(t, err)
	packages := map[string]goPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		testkit.Must(t, decoder.Decode(&p))
		packages[strings.TrimPrefix(p.ImportPath, modulePrefix)] = p
	}
	return packages
}

func TestFoldersImportOnlyWhatTheyMay(t *testing.T) {
	for name, p := range listPackages(t) {
		folder, _, _ := strings.Cut(name, "/")
		allowed, ok := mayImport[folder]
		if !ok {
			t.Errorf("%s is in a folder that has no import rule", name)
		}
		for _, path := range p.Imports {
			imported, ours := strings.CutPrefix(path, modulePrefix)
			if other, _, _ := strings.Cut(imported, "/"); ours && other != folder && !slices.Contains(allowed, other) {
				t.Errorf("%s imports %s, but %s may import only %v", name, imported, folder, allowed)
			}
		}
	}
}

func TestAgentLinksNoGitHCLEtcdServerOrKubernetes(t *testing.T) {
	agent, ok := listPackages(t)["cmd/resound-agent"]
	if !ok {
		t.Fatal("cmd/resound-agent is missing")
	}
	banned := []string{
		"github.com/go-git/", "github.com/google/go-github/",
		"github.com/hashicorp/hcl", "github.com/zclconf/go-cty",
		"go.etcd.io/etcd/server/",
		"k8s.io/", "sigs.k8s.io/",
	}
	for _, dep := range agent.Deps {
		if slices.ContainsFunc(banned, func(prefix string) bool { return strings.HasPrefix(dep, prefix) }) {
			t.Errorf("resound-agent links %s", dep)
		}
	}
}
