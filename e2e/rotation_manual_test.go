package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

var fenced = regexp.MustCompile("(?ms)^( *)```\\w+\n(.*?)^ *```$")

// manual returns the n code blocks under a heading of docs/secrets.md.
func manual(t testing.TB, heading string, n int) (blocks []string) {
	t.Helper()
	_, section, _ := strings.Cut(readFile(t, "../docs/secrets.md"), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, m := range fenced.FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, strings.ReplaceAll("\n"+m[2], "\n"+m[1], "\n")[1:])
	}
	if len(blocks) != n {
		t.Fatalf("%q has %d code blocks, and its test follows %d", heading, len(blocks), n)
	}
	return blocks
}

// script stops at the first command that fails.
func (s shell) script(text string) result {
	s.t.Helper()
	path := "PATH=" + filepath.Dir(proc.Program(s.t, "resound")) + ":" + os.Getenv("PATH")
	ctx, cancel := context.WithTimeout(s.t.Context(), testkit.Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "sh", "-ec", text)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, slices.Concat(proc.Env(), s.env, []string{path}), &stdout, &stderr
	cmd.WaitDelay = testkit.Patience
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return result{s.t, []string{text}, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// patch applies one hunk, which has no header.
func patch(t testing.TB, path, hunk string) {
	t.Helper()
	var old, next string
	for line := range strings.Lines(hunk) {
		if line[0] != '+' {
			old += line[1:]
		}
		if line[0] != '-' {
			next += line[1:]
		}
	}
	text := readFile(t, path)
	if !strings.Contains(text, old) {
		t.Fatalf("%s lacks:\n%s", path, old)
	}
	writeFile(t, path, strings.Replace(text, old, next, 1))
}
