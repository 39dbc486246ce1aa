package formats_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

// unpack returns a copy of a folder that is kept as an archive, since git keeps
// neither modes nor empty folders, and a Go module no links.
func (s sample) unpack(name string) (dir string) {
	s.Helper()
	dir = filepath.Join(s.TempDir(), name)
	testkit.Must(s, os.Mkdir(dir, 0o700))
	file, err := os.Open(s.path(name + ".tar.gz"))
	testkit.Must(s, err)
	defer file.Close()
	plain, err := gzip.NewReader(file)
	testkit.Must(s, err)
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		testkit.Must(s, err)
		testkit.Must(s, create(filepath.Join(dir, header.Name), header, archive))
	}
}

func create(path string, header *tar.Header, content io.Reader) error {
	mode := header.FileInfo().Mode()
	switch mode.Type() {
	case fs.ModeSymlink:
		return os.Symlink(header.Linkname, path)
	case fs.ModeDir:
		return errors.Join(os.Mkdir(path, 0o700), os.Chmod(path, mode))
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// A tree has the mode and the content, or the link, of all that is in a folder.
type tree map[string]string

func treeOf(t testing.TB, dir string) tree {
	t.Helper()
	all, fsys := tree{}, os.DirFS(dir)
	testkit.Must(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			all[name], err = fs.ReadLink(fsys, name)
			return err
		}
		info, infoErr := entry.Info()
		content, err := fs.ReadFile(fsys, name)
		if err = errors.Join(infoErr, err); err == nil {
			all[name] = fmt.Sprintf("%v %s", info.Mode(), content)
		}
		return err
	}))
	return all
}

// differs returns the first name under which the two are not alike.
func (want tree) differs(got tree) error {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if got[name] != want[name] {
			return fmt.Errorf("%s is %.2000q, want %.2000q", name, got[name], want[name])
		}
	}
	return nil
}
