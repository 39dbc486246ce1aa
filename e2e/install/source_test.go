//go:build linux

package install_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

func TestFromAGitURL(t *testing.T) {
	t.Parallel()
	source, bin := cloneSource(t), t.TempDir()
	commit := newShell(t, source).run("git", "rev-parse", "--short=12", "HEAD")
	builder(t, source, "GOBIN="+bin, "GOFLAGS=-buildvcs=auto").run("make", "install")
	testkit.Must(t, os.RemoveAll(source))

	requireVersion(t, bin, "-"+commit+" ")
	runMainJob(t, bin)
}

// These are the ways in which `go install MODULE/cmd/...@VERSION` can fail where a checkout builds.
func TestTheModuleCanBeInstalledByVersion(t *testing.T) {
	t.Parallel()
	source := cloneSource(t)
	mod, err := modfile.Parse("go.mod", []byte(read(t, source, "go.mod")), nil)
	testkit.Must(t, err)
	if len(mod.Replace)+len(mod.Exclude) > 0 {
		t.Error("go install refuses a go.mod with replace or exclude")
	}

	var served bytes.Buffer
	version := module.Version{Path: mod.Module.Mod.Path, Version: release}
	testkit.Must(t, modzip.CreateFromDir(&served, version, source))
	files, err := zip.NewReader(bytes.NewReader(served.Bytes()), int64(served.Len()))
	testkit.Must(t, err)
	const list = `{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{range .EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}`
	needed := builder(t, proc.Root()).run("go", "list", "-buildvcs=false", "-f", list, "./agent/...", "./cmd/...", "./renderer/...", "./schema/...", "./syncer/...")
	if !strings.Contains(needed, "/starter/resound.hcl") {
		t.Error("no embedded file is listed")
	}
	for _, file := range strings.Fields(needed) {
		if _, err := fs.Stat(files, path.Join(version.String(), strings.TrimPrefix(file, version.Path))); err != nil {
			t.Errorf("the module's zip lacks %s", file)
		}
	}
}
