package e2e_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/forgetest"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

// A forge hosts the repository whose work tree it was made with, and shows statuses.
type forge interface {
	// syncerFlags connects a syncer that will listen on addr.
	syncerFlags(addr string) []string
	// merge brings the work tree, with change, to main, and returns the new tip.
	merge(title string, change files) schema.Commit
	statuses(schema.Commit) map[string]schema.Status
	// folders hold all that the forge has stored so far.
	folders() []string
}

// localForge is a path that the syncer polls, and the fake GitHub.
type localForge struct {
	t      testing.TB
	work   *gittest.Repo
	github *forgetest.Forge
}

func newLocalForge(t testing.TB, work *gittest.Repo) forge {
	return localForge{t, work, forgetest.New(t)}
}

func (f localForge) syncerFlags(string) []string {
	return []string{
		"--repo", f.work.Dir, "--poll", "100ms", "--forge-url", f.github.URL, "--forge-repo", f.github.Repo,
		"--forge-token-file", writeFile(f.t, filepath.Join(f.t.TempDir(), "token"), f.github.Token+"\n"),
	}
}

func (f localForge) merge(title string, change files) schema.Commit {
	return f.work.Commit(title, change)
}

func (f localForge) statuses(c schema.Commit) map[string]schema.Status { return f.github.Statuses(c) }

func (f localForge) folders() []string {
	var posts []byte
	for _, p := range f.github.Posts() {
		post, err := json.Marshal(p)
		testkit.Must(f.t, err)
		posts = append(posts, post...)
	}
	dir := f.t.TempDir()
	writeFile(f.t, filepath.Join(dir, "posts"), string(posts))
	return []string{f.work.Dir, dir}
}
