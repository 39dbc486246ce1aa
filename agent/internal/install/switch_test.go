package install

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

func TestSwitchLeavesExactlyTheNewSet(t *testing.T) {
	s := newSite(t)
	s.install(set("1", file("a", "1"), file("d/e/x", "1"), s.placed("gone", "1")))
	s.install(set("2", file("a/now-a-folder", "2"), file("d", "now a file"), file("empty", "")))
	s.lists(s.dir, "..data", setPrefix, ".version", "a", "d", "empty")
	s.lists(s.etc)
	s.holds(s.at(".version"), "2\n")
	s.holds(s.at("a/now-a-folder"), "2")
	s.holds(s.at("d"), "now a file")
}

func TestUmaskDoesNotLockAppsOut(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	s := newSite(t)
	s.install(set("1", s.placed("d/x", "1")))
	for _, dir := range []string{s.root, s.dir, s.at(dataLink), s.at("d"), filepath.Join(s.etc, "d")} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o755 {
			t.Errorf("%s: %v, %v", dir, info, err)
		}
	}
}

func TestReaderNeverSeesAnOlderFileAfterANewerOne(t *testing.T) {
	s := newSite(t)
	install := func(n int) { v := strconv.Itoa(n); s.install(set(v, file("a", v), file("d/b", v))) }
	install(10)
	var done atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for i, newest := 0, ""; !done.Load(); i++ {
			got, err := os.ReadFile(s.at([]string{"a", "d/b"}[i%2]))
			if errors.Is(err, os.ErrNotExist) {
				continue // the lookup entered a set just as that was swept
			}
			if len(got) != 2 || string(got) < newest {
				t.Errorf("read %q (%v) after %q", got, err, newest)
				return
			}
			newest = string(got)
		}
	})
	defer wg.Wait()
	defer done.Store(true)
	for n := 11; n < 30; n++ {
		install(n)
	}
}

func TestOtherPeoplesFilesAreKept(t *testing.T) {
	s := newSite(t)
	s.install(set("1", file("d/x", "1")))
	theirs := []string{s.at("notes"), s.at("d/extra"), s.at("taken"), filepath.Join(s.etc, "taken")}
	for _, path := range theirs {
		s.put(path, "was at "+path)
	}
	s.install(set("2", file("d/x", "2"), s.placed("taken", "2")))
	s.holds(s.at("taken"), "2")
	s.install(set("3"))
	var all string
	for _, content := range s.snapshot() {
		all += content + "\n"
	}
	for _, path := range theirs {
		if !strings.Contains(all, "was at "+path+"\n") {
			t.Errorf("%s was destroyed", path)
		}
	}
	s.holds(s.at("notes"), "was at "+s.at("notes"))
}

func TestEditsByHandAreFoundAndMended(t *testing.T) {
	for name, edit := range map[string]func(site) error{
		"content": func(s site) error { return os.WriteFile(s.at("a"), []byte("2"), 0) },
		"mode":    func(s site) error { return os.Chmod(s.at("a"), 0o666) },
		"link":    func(s site) error { return os.Remove(s.at("a")) },
		"nested":  func(s site) error { return os.Remove(s.at("d/x")) },
		"version": func(s site) error { return os.Remove(s.at(".version")) },
		"data":    func(s site) error { return os.Remove(s.at(dataLink)) },
		"folder":  func(s site) error { return os.RemoveAll(s.dir) },
		"path":    func(s site) error { return os.WriteFile(filepath.Join(s.etc, "a"), nil, 0) },
		"saved over the link": func(s site) error {
			return errors.Join(os.Remove(s.at("a")), os.WriteFile(s.at("a"), []byte("2"), 0o644))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			want := set("1", s.placed("a", "1"), file("d/x", "1"))
			s.install(want)
			testkit.Must(t, edit(s))
			if err := s.Check(want); err == nil || errors.Is(err, ErrOtherSet) {
				t.Fatalf("Check says %v", err)
			}
			s.install(want)
			s.holds(s.at("a"), "1")
			s.lists(s.dir, "..data", setPrefix, ".version", "a", "d")
			s.lists(s.etc, "a")
		})
	}
}
