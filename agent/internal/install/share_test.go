package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

func TestOnlyFilesThatChangeAreWritten(t *testing.T) {
	s := newSite(t)
	private := file("mode", "same")
	private.Mode = 0o600
	s.install(set("1", file("deep/same", "same"), file("content", "1"), file("mode", "same"), file("edited", "same")))
	s.put(s.at("edited"), "by hand")
	// An open file keeps its inode from being used again.
	before := map[string]*os.File{}
	for _, name := range []string{"deep/same", "content", "mode", "edited"} {
		f, err := os.Open(s.at(name))
		testkit.Must(t, err)
		t.Cleanup(func() { _ = f.Close() })
		before[name] = f
	}
	s.install(set("2", file("deep/same", "same"), file("content", "2"), private, file("edited", "same")))
	for name, f := range before {
		was, err := f.Stat()
		testkit.Must(t, err)
		is, err := os.Stat(s.at(name))
		testkit.Must(t, err)
		if kept := os.SameFile(was, is); kept != (name == "deep/same") {
			t.Errorf("%s is the same file as before: %t", name, kept)
		}
	}
}

func TestAWriteToASetThatIsApartSparesTheOneInPlace(t *testing.T) {
	s := newSite(t)
	s.install(set("1", file("same", "same")))
	next := set("2", file("same", "same"))
	next.Apart = true
	c, err := s.Stage(next)
	testkit.Must(t, err)
	s.put(filepath.Join(c.Dir(), "same"), "written by a check")
	s.holds(s.at("same"), "same")
}
