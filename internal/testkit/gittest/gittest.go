// Package gittest makes real repositories with the git program.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

// Remove, given to Commit as a file's content, deletes that file or folder.
const Remove = "\x00remove\x00"

// A Repo is a work tree on the branch "main". It lasts until the test ends.
type Repo struct {
	Dir string
	t   testing.TB
}

// New returns a repository that has no commit yet.
func New(t testing.TB) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--initial-branch=main", "--template=")
	return r
}

// Commit writes files, keyed by slash-separated path, and commits the whole
// work tree, even if nothing changed.
func (r *Repo) Commit(message string, files map[string]string) schema.Commit {
	r.t.Helper()
	// Removals go first, so that one commit can turn a file into a folder.
	for name, content := range files {
		if content == Remove {
			testkit.Must(r.t, os.RemoveAll(filepath.Join(r.Dir, name)))
		}
	}
	for name, content := range files {
		if content != Remove {
			path := filepath.Join(r.Dir, name)
			testkit.Must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
			testkit.Must(r.t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return schema.Commit(r.Git("rev-parse", "HEAD"))
}

// Git runs git in the repository and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.feed("", args...)
}

// Bomb returns a child of parent that holds only folder, with 2^depth files in it.
func (r *Repo) Bomb(parent, folder string, depth int) schema.Commit {
	r.t.Helper()
	entry := "100644 blob " + r.feed("x", "hash-object", "-w", "--stdin")
	for range depth {
		entry = "040000 tree " + r.feed(entry+"\ta\n"+entry+"\tb\n", "mktree")
	}
	return schema.Commit(r.Git("commit-tree", "-p", parent, "-m", "Bomb", r.feed(entry+"\t"+folder+"\n", "mktree")))
}

func (r *Repo) feed(input string, args ...string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Dir, Env(), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Env is an environment in which git ignores the settings of the user and the
// system, asks no questions and leaves nothing running in the background.
func Env() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	return append(env,
		"HOME="+os.DevNull, "XDG_CONFIG_HOME="+os.DevNull,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=gc.auto", "GIT_CONFIG_VALUE_0=0",
		"GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
	)
}
