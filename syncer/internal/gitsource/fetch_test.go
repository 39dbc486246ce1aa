package gitsource

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

// wantA checks the content of the file "a".
func wantA(t *testing.T, s *Source, commit schema.Commit, want string) {
	t.Helper()
	tree, err := s.Tree(commit)
	testkit.Must(t, err)
	if got, err := fs.ReadFile(tree, "a"); err != nil || string(got) != want {
		t.Fatalf("%s has %q, %v; want %q", commit, got, err, want)
	}
}

func TestEveryTransportFollowsPushesAndForcePushes(t *testing.T) {
	for name, serve := range map[string]func(*testing.T, *gittest.Repo) Config{
		"https": serveHTTPS,
		"ssh":   serveSSH,
		"path":  func(_ *testing.T, r *gittest.Repo) Config { return Config{URL: r.Dir} },
		"file":  func(_ *testing.T, r *gittest.Repo) Config { return Config{URL: "file://" + r.Dir + "/.git"} },
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			s := open(t, serve(t, repo))
			if _, err := s.Fetch(t.Context()); err == nil {
				t.Fatal("fetched from an empty repository")
			}
			first := repo.Commit("first", files{"a": "1"})
			fetch(t, s, first)
			fetch(t, s, first)
			second, third := repo.Commit("second", files{"a": "2"}), repo.Commit("third", files{"a": "3"})
			fetch(t, s, third)
			wantA(t, s, second, "2")

			repo.Git("reset", "--hard", string(first))
			fetch(t, s, first)

			repo.Git("update-ref", "-d", "refs/heads/main")
			root := repo.Commit("unrelated", files{"a": "4"})
			repo.Git("reflog", "expire", "--expire=now", "--all")
			repo.Git("gc", "--prune=now")
			fetch(t, s, root)
			wantA(t, s, root, "4")
			wantA(t, s, third, "3")
		})
	}
}

func TestBranchOrHEADOfBareRelativeAndLinkedRepositories(t *testing.T) {
	repo, dir := gittest.New(t), t.TempDir()
	main := repo.Commit("first", nil)
	repo.Git("checkout", "-b", "release/1")
	release := repo.Commit("second", nil)
	repo.Git("clone", "--bare", ".", filepath.Join(dir, "bare.git"))
	repo.Git("worktree", "add", filepath.Join(dir, "linked"), "main")
	t.Chdir(dir)
	fetch(t, open(t, Config{URL: "bare.git"}), release)
	fetch(t, open(t, Config{URL: "./bare.git", Branch: "main"}), main)
	fetch(t, open(t, Config{URL: "linked"}), main)
	if _, err := open(t, Config{URL: "bare.git", Branch: "mian"}).Fetch(t.Context()); err == nil {
		t.Error("fetched a branch that does not exist")
	}
}

func TestPollingAnUnchangedPathStartsNoGit(t *testing.T) {
	repo := gittest.New(t)
	tip := repo.Commit("first", nil)
	s := open(t, Config{URL: repo.Dir})
	fetch(t, s, tip)
	t.Setenv("PATH", "")
	fetch(t, s, tip)
}

func TestTipAndCommitsOutliveARestart(t *testing.T) {
	repo := gittest.New(t)
	first, second := repo.Commit("first", nil), repo.Commit("Raise the limit\n\nBecause.", nil)
	cfg := Config{URL: repo.Dir, Clone: t.TempDir()}
	fetch(t, open(t, cfg), second)

	s := open(t, cfg)
	if tip, ok := s.Tip(); !ok || tip != second {
		t.Errorf("the tip is %q, %t", tip, ok)
	}
	info, err := s.Commit(second)
	if err != nil || info.Parent != first || info.Subject != "Raise the limit" || info.Author != "Test" || info.When.IsZero() {
		t.Errorf("got %+v, %v", info, err)
	}
	if info, err := s.Commit(first); err != nil || info.Parent != "" {
		t.Errorf("the root is %+v, %v", info, err)
	}
	for _, unknown := range []schema.Commit{"", second + "zz", repo.Commit("unfetched", nil), schema.Commit(repo.Git("rev-parse", "HEAD^{tree}"))} {
		if _, err := s.Commit(unknown); !errors.Is(err, ErrUnknown) {
			t.Errorf("%q: %v", unknown, err)
		}
	}
	cfg.Branch = "other"
	if tip, ok := open(t, cfg).Tip(); ok {
		t.Errorf("another branch took over the tip %s", tip)
	}
}

func TestPacksAreMergedAndNothingIsLost(t *testing.T) {
	repo, clone := gittest.New(t), t.TempDir()
	s := open(t, Config{URL: repo.Dir, Clone: clone})
	var commits []schema.Commit
	for i := range maxPacks + 2 {
		commits = append(commits, repo.Commit("change", files{"a": fmt.Sprint(i)}))
		fetch(t, s, commits[i])
	}
	if packs, _ := filepath.Glob(filepath.Join(clone, "objects/pack/*.pack")); len(packs) == 0 || len(packs) > maxPacks {
		t.Errorf("there are %d packs", len(packs))
	}
	for i, commit := range commits {
		wantA(t, s, commit, fmt.Sprint(i))
	}
	repo.Git("--git-dir", clone, "fsck", "--full")
}
