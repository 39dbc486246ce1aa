package gitsource

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

func readAll(s *Source, commit schema.Commit) error {
	tree, err := s.Tree(commit)
	if err != nil {
		return err
	}
	return fs.WalkDir(tree, ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			_, err = fs.ReadFile(tree, path)
		}
		return err
	})
}

// looseClone returns a clone that keeps each object in a file of its own, and a
// function that finds that file.
func looseClone(t *testing.T, repo *gittest.Repo) (Config, func(revision string) string) {
	cfg := Config{URL: repo.Dir, Clone: t.TempDir()}
	fetch(t, open(t, cfg), schema.Commit(repo.Git("rev-parse", "HEAD")))
	objects := filepath.Join(cfg.Clone, "objects")
	testkit.Must(t, os.RemoveAll(objects))
	testkit.Must(t, os.CopyFS(objects, os.DirFS(filepath.Join(repo.Dir, ".git/objects"))))
	return cfg, func(revision string) string {
		hash := repo.Git("rev-parse", revision)
		return filepath.Join(objects, hash[:2], hash[2:])
	}
}

func TestDamageIsNeverTakenForADeletedFile(t *testing.T) {
	repo := gittest.New(t)
	tip := repo.Commit("first", files{"a/f": "1", "b/f": "2"})
	for _, revision := range []string{"HEAD", "HEAD^{tree}", "HEAD:a", "HEAD:a/f"} {
		for name, harm := range map[string]func(file, other string) error{
			"lost":    func(file, _ string) error { return os.Remove(file) },
			"cut":     func(file, _ string) error { return os.Truncate(file, 10) },
			"swapped": func(file, other string) error { return os.Rename(other, file) },
		} {
			cfg, object := looseClone(t, repo)
			testkit.Must(t, harm(object(revision), object("HEAD:b/f")))
			s := open(t, cfg)
			if err := readAll(s, tip); !errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s %s: %v", revision, name, err)
			}
			testkit.Must(t, s.Reset())
			fetch(t, s, tip)
			testkit.Must(t, readAll(s, tip))
		}
	}
}

func TestACloneThatVanishesIsMadeAgain(t *testing.T) {
	repo, clone := gittest.New(t), t.TempDir()
	tip := repo.Commit("first", files{"a": strings.Repeat("x", 100_000)})
	s := open(t, Config{URL: repo.Dir, Clone: clone})
	fetch(t, s, tip)
	testkit.Must(t, os.RemoveAll(clone))
	if err := readAll(s, tip); !errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	fetch(t, s, tip)
	testkit.Must(t, readAll(s, tip))
}

func TestChangedReadsOnlyFoldersThatDiffer(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit("first", files{"same/f": "0", "edit/f": "1"})
	second := repo.Commit("second", files{"edit/f": "2"})
	cfg, object := looseClone(t, repo)
	testkit.Must(t, os.Remove(object("HEAD:same")))
	if got, err := open(t, cfg).Changed(first, second); err != nil || !slices.Equal(got, []string{"edit/f"}) {
		t.Errorf("got %q, %v", got, err)
	}
	testkit.Must(t, os.Remove(object("HEAD:edit")))
	if got, err := open(t, cfg).Changed(first, second); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %q, %v", got, err)
	}
}
