//go:build real

package formats_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

const releasedAPI = "testdata/released/api"

// copyAPI puts today's .proto files into dir.
func copyAPI(t *testing.T, dir string) string {
	files, err := filepath.Glob("../../schema/api/*.proto")
	testkit.Must(t, err)
	for _, path := range files {
		writeFile(t, filepath.Join(dir, filepath.Base(path)), readFile(t, path))
	}
	return dir
}

// breaking uses buf's strictest rules, which also guard generated code.
func breaking(t *testing.T, dir string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "buf", "breaking", dir, "--against", releasedAPI)
	cmd.Env = append(cmd.Environ(), "BUF_CACHE_DIR="+t.TempDir())
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestRealReleasedAPIIsNotBroken(t *testing.T) {
	t.Parallel()
	if out, err := breaking(t, copyAPI(t, t.TempDir())); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if *release {
		copyAPI(t, releasedAPI)
	}

	for _, c := range []struct{ file, old, next, want string }{
		{"agent.proto", "rpc GetConfig(", "rpc FetchConfig(", `RPC "GetConfig" on service "Agent" was deleted`},
		{"agent.proto", "returns (stream AppConfig)", "returns (AppConfig)", "from server streaming to server unary"},
		{"agent.proto", "string app = 1;", "string app = 99;", `field "1" with name "app"`},
		{"proxy.proto", "string target = 1;", "int64 target = 1;", `changed type from "string" to "int64"`},
	} {
		dir := copyAPI(t, t.TempDir())
		edit(t, filepath.Join(dir, c.file), c.old, c.next)
		if out, err := breaking(t, dir); err == nil || !strings.Contains(out, c.want) {
			t.Errorf("%q in place of %q gives %v:\n%s", c.next, c.old, err, out)
		}
	}
}
