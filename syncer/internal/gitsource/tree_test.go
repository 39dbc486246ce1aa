package gitsource

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

func tipTree(t *testing.T, repo *gittest.Repo, dir string) fs.FS {
	t.Helper()
	s := open(t, Config{URL: repo.Dir, Dir: dir})
	tip, err := s.Fetch(t.Context())
	testkit.Must(t, err)
	tree, err := s.Tree(tip)
	testkit.Must(t, err)
	return tree
}

func TestTreeIsAFileSystemForManyReaders(t *testing.T) {
	repo := gittest.New(t)
	big := strings.Repeat("a line that git stores as a delta\n", 1000)
	testkit.Must(t, os.Symlink("a", filepath.Join(repo.Dir, "link")))
	repo.Commit("first", files{"a/b": big, "a/c": big + "more", "a.b": "", "a-b": "\x00\r\n", "Icon\r": "x", "上海/f": "y"})
	tree := tipTree(t, repo, "")
	if info, err := fs.Stat(tree, "a/b"); err != nil || info.Size() != int64(len(big)) {
		t.Errorf("got %v, %v", info, err)
	}
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			if err := fstest.TestFS(tree, "a/b", "a/c", "a.b", "a-b", "Icon\r", "上海/f", "link"); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
}

func TestLinksAndSubmodulesAreListedButNotFollowed(t *testing.T) {
	repo := gittest.New(t)
	testkit.Must(t, os.Symlink("a", filepath.Join(repo.Dir, "link")))
	first := repo.Commit("first", files{"a/b": "1"})
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+string(first)+",module")
	repo.Git("update-index", "--add", "--cacheinfo", "100755,"+repo.Git("rev-parse", "HEAD:a/b")+",caf\xe9")
	repo.Git("commit", "-m", "second")
	tree := tipTree(t, repo, "")
	for name, want := range map[string]fs.FileMode{"link": fs.ModeSymlink | 0o777, "module": fs.ModeIrregular, "caf\xe9": 0o755} {
		if info, err := fs.Stat(tree, name); err != nil || info.Mode() != want {
			t.Errorf("%q: %v, %v", name, info, err)
		}
	}
	for _, name := range []string{"link", "link/b", "module", "module/a/b"} {
		if data, err := fs.ReadFile(tree, name); err == nil || errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %q, %v", name, data, err)
		}
	}
	if target, err := fs.ReadLink(tree, "link"); err != nil || target != "a" {
		t.Errorf("the link points at %q, %v", target, err)
	}
}

func TestDirRootsTheTree(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("first", files{"deploy/config/a": "1", "README": "2"})
	for dir, want := range map[string][]string{"./deploy/config/": {"a"}, "/deploy": {"config"}, "missing": nil, "README": nil} {
		if got, err := fs.Glob(tipTree(t, repo, dir), "*"); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s holds %q, %v", dir, got, err)
		}
	}
}

func TestChangedListsFilesUnderDir(t *testing.T) {
	repo := gittest.New(t)
	before := repo.Commit("no folder yet", files{"README": "1"})
	first := repo.Commit("first", files{"c/same/f": "1", "c/edit": "1", "c/gone/deep/f": "1", "c/swap": "1", "c/mode": "1"})
	testkit.Must(t, os.Chmod(filepath.Join(repo.Dir, "c/mode"), 0o755))
	second := repo.Commit("second", files{"README": "2", "c/edit": "2", "c/gone": gittest.Remove, "c/swap": gittest.Remove, "c/swap/f": "1", "c/Icon\r": ""})
	s := open(t, Config{URL: repo.Dir, Dir: "c"})
	fetch(t, s, second)
	all := []string{"edit", "gone/deep/f", "mode", "same/f", "swap"}
	changed := []string{"Icon\r", "edit", "gone/deep/f", "mode", "swap", "swap/f"}
	for _, c := range []struct {
		from, to schema.Commit
		want     []string
	}{{first, second, changed}, {second, first, changed}, {first, first, nil}, {"", first, all}, {before, first, all}, {first, before, all}} {
		if got, err := s.Changed(c.from, c.to); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%.7s to %.7s: %q, %v; want %q", c.from, c.to, got, err, c.want)
		}
	}
}
