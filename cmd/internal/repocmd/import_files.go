package repocmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/resound/resound/renderer/importer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

const maxImportFiles = 1000

type importInputs struct {
	inputs []importer.Input
	notes  []string
	size   int64
}

// add follows a link that is named, but none inside a folder.
func (in *importInputs) add(arg string) error {
	info, err := os.Stat(arg)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return in.addFile(arg, filepath.Base(arg))
	}
	return fs.WalkDir(os.DirFS(arg), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case slices.Contains([]string{".DS_Store", "Thumbs.db", "desktop.ini", "Icon\r"}, base) || strings.HasPrefix(base, "._"):
			return nil
		case strings.HasPrefix(base, ".") && (entry.IsDir() || format.ByExtension(base) == format.Plain):
			in.notes = append(in.notes, fmt.Sprintf("left out %s, which is hidden; name it to import it", name))
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular():
			return in.addFile(filepath.Join(arg, name), name)
		case !entry.IsDir():
			in.notes = append(in.notes, fmt.Sprintf("left out %s, which is a link or a special file", name))
		}
		return nil
	})
}

func (in *importInputs) addFile(file, name string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	switch in.size += info.Size(); {
	case !info.Mode().IsRegular():
		return fmt.Errorf("%q is not a regular file", file)
	case info.Size() > schema.MaxFileBytes:
		return fmt.Errorf("%q is larger than %d MiB", file, schema.MaxFileBytes>>20)
	case len(in.inputs) == maxImportFiles || in.size > schema.MaxBundleBytes:
		return fmt.Errorf("one import takes at most %d files and %d MiB", maxImportFiles, schema.MaxBundleBytes>>20)
	}
	data, err := os.ReadFile(file)
	in.inputs = append(in.inputs, importer.Input{Name: name, Data: data, Executable: info.Mode()&0o100 != 0})
	return err
}

// writeImport takes back what it made if any write fails.
func writeImport(writes []importer.Write) (err error) {
	var made []string
	defer func() {
		if err != nil {
			for _, name := range slices.Backward(made) {
				_ = os.Remove(name) // the first error is the one to tell
			}
		}
	}()
	for _, w := range writes {
		if w.Extends {
			err = maybe.WriteFile(w.Path, w.Data, 0o644)
		} else {
			err = createImported(w, &made)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func createImported(w importer.Write, made *[]string) error {
	dir := ""
	for part := range strings.SplitSeq(path.Dir(w.Path), "/") {
		dir = path.Join(dir, part)
		if err := os.Mkdir(dir, 0o755); err == nil {
			*made = append(*made, dir)
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	f, err := os.OpenFile(w.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	*made = append(*made, w.Path)
	_, err = f.Write(w.Data)
	return errors.Join(err, f.Close())
}
