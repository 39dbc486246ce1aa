//go:build real && linux

package install_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

func checkActionDownloads(t *testing.T, dist string) {
	server := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer server.Close()
	download := func() (program, log string, err error) {
		runner := newShell(t, t.TempDir())
		runner.env = append(runner.env, "no_proxy=*", "RUNNER_OS=Linux", "RUNNER_ARCH="+map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH])
		log, err = runner.try("bash", filepath.Join(proc.Root(), ".github/actions/review/download.sh"), server.URL, release, runner.dir)
		return filepath.Join(runner.dir, "resound"), log, err
	}
	if program, log, err := download(); err != nil || !strings.Contains(newShell(t, dist).run(program, "--version"), release) {
		t.Fatalf("%v\n%s", err, log)
	}

	wrong := strings.Repeat("0", 64) + "  " + topName + ".tar.gz\n"
	testkit.Must(t, os.WriteFile(filepath.Join(dist, "SHA256SUMS"), []byte(wrong), 0o644))
	program, log, err := download()
	if _, missing := os.Stat(program); err == nil || missing == nil {
		t.Errorf("an archive with a wrong checksum was taken:\n%s", log)
	}
}
