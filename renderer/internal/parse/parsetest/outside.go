package parsetest

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/resound/resound/schema/format"
)

//go:embed read.py Read.java
var programs embed.FS

// Outside returns what each file means to PyYAML, Python's json, tomllib,
// configparser, sh or java.util.Properties. One that the reader refuses means
// a string that starts with "error:". PYTHON names an interpreter with PyYAML.
func Outside(t *testing.T, f format.Format, files [][]byte) []Meaning {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, programs); err != nil {
		t.Fatal(err)
	}
	for i, data := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	count := fmt.Sprint(len(files))
	if f != format.Properties {
		return run(t, dir, cmp.Or(os.Getenv("PYTHON"), "python3"), "read.py", string(f), count)
	}
	both := run(t, dir, "java", "Read.java", count)
	meanings := make([]Meaning, len(files))
	for i := range files {
		if meanings[i] = both[2*i]; !reflect.DeepEqual(both[2*i], both[2*i+1]) {
			meanings[i] = "error:it reads differently from bytes and from UTF-8"
		}
	}
	return meanings
}

func run(t *testing.T, dir, program string, args ...string) (meanings []Meaning) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &meanings)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return meanings
}
