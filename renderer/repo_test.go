package renderer_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line still wins
	os.Exit(m.Run())
}

const fleet = `env "staging" {
  idc "bj" {}
}
env "prod" {
  idc "bj" {}
  idc "sh" { gate = false }
}
`

var (
	stagingBJ = schema.Target{Env: "staging", IDC: "bj"}
	prodBJ    = schema.Target{Env: "prod", IDC: "bj"}
	prodSH    = schema.Target{Env: "prod", IDC: "sh"}
)

// repo takes names and contents in turn, over a default resound.hcl.
func repo(files ...string) fstest.MapFS {
	fsys := fstest.MapFS{"resound.hcl": {Data: []byte(fleet)}}
	for i := 0; i < len(files); i += 2 {
		fsys[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return fsys
}

func render(t *testing.T, fsys fstest.MapFS) *renderer.Result {
	t.Helper()
	r, err := renderer.Render(t.Context(), fsys)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func messages(r *renderer.Result) string { return lines(r.AllDiagnostics()) }

func errorMessages(r *renderer.Result) string { return lines(r.AllDiagnostics().Errors()) }

func lines(diagnostics renderer.Diagnostics) string {
	var b strings.Builder
	for _, d := range diagnostics {
		fmt.Fprintln(&b, d)
	}
	return b.String()
}

// bundle returns that of the app "a".
func bundle(t *testing.T, r *renderer.Result, target schema.Target) schema.Bundle {
	t.Helper()
	packed, ok := r.Apps["a"].Bundles[target]
	if !ok {
		t.Fatalf("no bundle for %s:\n%s", target, messages(r))
	}
	b, err := schema.Unpack(packed.Bytes, packed.Digest)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

type host struct{}

func (host) Secret(name string) ([]byte, error) { return []byte("<" + name + ">"), nil }
func (host) Host(key string) ([]byte, error)    { return []byte("<" + key + ">"), nil }

// content returns that of the first file of the app "a".
func content(t *testing.T, r *renderer.Result, target schema.Target) string {
	t.Helper()
	out, err := bundle(t, r, target).Files[0].Content.Join(host{})
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

// withValue is an app whose file is the value of an expression on line 2.
func withValue(expr string) fstest.MapFS {
	return repo("apps/a/app.hcl", "file \"f.json\" {\n  values = "+expr+"\n}\n")
}

// wantError asserts that the files give exactly one error, and that it holds want.
func wantError(t *testing.T, want string, files ...string) {
	t.Helper()
	if got := errorMessages(render(t, repo(files...))); strings.Count(got, "\n") != 1 || !strings.Contains(got, want) {
		t.Errorf("%.300q gives\n%.1000swant one error with %s", files, got, want)
	}
}

// compact returns the first file of the app "a", which is JSON, on one line.
func compact(t *testing.T, r *renderer.Result, target schema.Target) string {
	t.Helper()
	return strings.Join(strings.Fields(content(t, r, target)), "")
}

const appA = "apps/a/app.hcl"
