package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

// An Outcome is how a script ended.
type Outcome struct {
	Code           int
	Stdout, Stderr string

	t    testing.TB
	text string
}

// Script runs text in sh, with the project's programs on PATH and env over [Env].
// It stops at the first command that fails.
func Script(t testing.TB, dir string, env []string, text string) Outcome {
	t.Helper()
	path := "PATH=" + filepath.Dir(Program(t, "resound")) + ":" + os.Getenv("PATH")
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "sh", "-ec", text)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, slices.Concat(Env(), []string{path}, env), &stdout, &stderr
	cmd.WaitDelay = testkit.Patience
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), t, text}
}

// Check returns nil if the script exited with code, and printed each text on either stream.
func (o Outcome) Check(code int, texts ...string) error {
	if o.Code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(o.Stdout+o.Stderr, text) }) {
		return fmt.Errorf("want exit %d and %q, but\n%s\nexited %d:\n%s%s", code, texts, o.text, o.Code, o.Stdout, o.Stderr)
	}
	return nil
}

// Exits fails the test unless Check passes.
func (o Outcome) Exits(code int, texts ...string) Outcome {
	o.t.Helper()
	testkit.Must(o.t, o.Check(code, texts...))
	return o
}
