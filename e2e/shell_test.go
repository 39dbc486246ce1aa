package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

// A shell runs the resound command to its end, as an operator does.
type shell struct {
	t     testing.TB
	dir   string
	env   []string
	stdin string
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	path := proc.Program(s.t, "resound")
	ctx, cancel := context.WithTimeout(s.t.Context(), testkit.Patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = s.dir, slices.Concat(proc.Env(), s.env)
	return cmd
}

type result struct {
	t              testing.TB
	args           []string
	code           int
	stdout, stderr string
}

func (s shell) resound(args ...string) result {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return result{s.t, args, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (r result) String() string {
	return fmt.Sprintf("resound %s exited %d:\n%s%s", strings.Join(r.args, " "), r.code, r.stdout, r.stderr)
}

// exits requires the code, and each text on either stream.
func (r result) exits(code int, texts ...string) result {
	r.t.Helper()
	if r.code != code || !containsAll(r.stdout+r.stderr, texts) {
		r.t.Fatalf("want exit %d and %q, but %s", code, texts, r)
	}
	return r
}

func decode[T any](r result) (report T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil {
		r.t.Fatalf("%v; %s", err, r)
	}
	return report
}

// keygen returns the path of a new private key, and the public one.
func (s shell) keygen() (identity, recipient string) {
	s.t.Helper()
	identity = filepath.Join(s.t.TempDir(), "key")
	r := s.resound("secret", "keygen", "--out", identity).exits(0)
	return identity, strings.TrimSpace(strings.TrimPrefix(r.stderr, "Public key:"))
}

// seal writes a secret of the env prod into the work tree.
func (s shell) seal(name, app, value string) {
	s.t.Helper()
	s.stdin = value
	s.resound("secret", "set", name, "--env", "prod", "--allow", app).exits(0)
}

func containsAll(s string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(s, text) })
}

// files maps paths in a repository to their content.
type files = map[string]string

func readFile(t testing.TB, path string) string {
	t.Helper()
	b, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(b)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// holds is nil if the file is exactly want.
func holds(path, want string) error {
	got, err := os.ReadFile(path)
	if err == nil && string(got) != want {
		err = fmt.Errorf("%s holds %.300q, want %.300q", path, got, want)
	}
	return err
}
