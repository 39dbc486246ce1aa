package gitsource

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

// diverge returns a source that holds two children of one commit.
func diverge(t *testing.T, start, ours, theirs files) (repo *gittest.Repo, s *Source, base, head schema.Commit) {
	repo = gittest.New(t)
	repo.Commit("start", start)
	repo.Git("checkout", "--quiet", "-b", "side")
	head = repo.Commit("theirs", theirs)
	repo.Git("checkout", "--quiet", "main")
	base = repo.Commit("ours", ours)
	s = open(t, Config{URL: repo.Dir, Branch: "main"})
	fetch(t, s, base)
	testkit.Must(t, s.FetchProposal(t.Context(), "refs/heads/side", head))
	return repo, s, base, head
}

func TestMergesAgreeWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	// Every line is unique, so that there is one right diff and nothing looks renamed.
	version := func(name, side string, odds int) (text string) {
		for n := range 12 {
			line := fmt.Sprintf("%s line %d\n", name, n)
			switch random.IntN(odds) {
			case 0:
				line = ""
			case 1:
				line = side + " " + line
			case 2:
				line += fmt.Sprintf("%s adds %d to %s\n", side, n, name)
			}
			text += line
		}
		return text
	}
	start := files{"gone/edited": "1", "gone/quietly": "2", "emptied/a": "3", "emptied/b": "4", "kept/a": "5"}
	ours := files{"gone": gittest.Remove, "emptied/a": gittest.Remove, "twice": "same", "clash": "ours", "kept/b": "6"}
	theirs := files{"gone/edited": "7", "emptied/b": gittest.Remove, "twice": "same", "clash": "theirs", "kept/c": "8"}
	for n := range 150 {
		name := fmt.Sprintf("apps/%d/file", n)
		start[name], ours[name], theirs[name] = version(name, "", 1<<30), version(name, "ours", 25), version(name, "theirs", 25)
	}
	repo, s, base, head := diverge(t, start, ours, theirs)
	merged, err := s.Merge(base, head)
	testkit.Must(t, err)

	git := exec.Command("git", "merge", "--no-commit", "side")
	if git.Dir, git.Env = repo.Dir, gittest.Env(); git.Run() == nil {
		t.Fatal("git found no conflict")
	}
	conflicts := strings.Fields(repo.Git("diff", "--name-only", "--diff-filter=U"))
	if got := slices.Sorted(slices.Values(merged.Conflicts)); !slices.Equal(got, conflicts) {
		t.Errorf("the conflicts are %q, and git's %q", got, conflicts)
	}
	changed := strings.Fields(repo.Git("diff", "--cached", "--name-only", "--no-renames", "--diff-filter=u"))
	if !slices.Equal(merged.Changed, changed) {
		t.Errorf("changed are %q, and by git %q", merged.Changed, changed)
	}
	for _, name := range changed {
		want, wantErr := fs.ReadFile(os.DirFS(repo.Dir), name)
		if got, err := fs.ReadFile(merged.Tree, name); string(got) != string(want) || (err == nil) != (wantErr == nil) {
			t.Errorf("%s is %q, %v; git has %q", name, got, err, want)
		}
	}
	if _, err := fs.Stat(merged.Tree, "emptied"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a folder that the sides emptied between them: %v", err)
	}
}

func TestAHugeObjectIsNeverStored(t *testing.T) {
	repo := gittest.New(t)
	base := repo.Commit("start", files{"a": "1"})
	s := open(t, Config{URL: repo.Dir, Branch: "main"})
	fetch(t, s, base)
	repo.Git("checkout", "--quiet", "-b", "side")
	repo.Commit("add", files{"zeros": strings.Repeat("\x00", maxObjectBytes+1)})
	head := repo.Commit("remove", files{"zeros": gittest.Remove})
	if err := s.FetchProposal(t.Context(), "refs/heads/side", head); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("the fetch gave %v", err)
	}
	if _, err := s.Commit(head); !errors.Is(err, ErrUnknown) {
		t.Errorf("the clone has the commit: %v", err)
	}
}
