package gitsource

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

var (
	errNotFile   = errors.New("not a regular file")
	errNotFolder = errors.New("not a folder")
	errNotLink   = errors.New("not a symlink")
)

// A tree is one folder of one commit. It walks the entries itself, because
// go-git's walkers take a lost object for the end of the list.
type tree struct {
	root entry

	mu      sync.Mutex
	folders map[plumbing.Hash][]entry
}

var _ interface {
	fs.ReadDirFS
	fs.ReadFileFS
	fs.StatFS
	fs.ReadLinkFS
} = (*tree)(nil)

// newTree takes the zero hash for an empty folder.
func newTree(c *clone, hash plumbing.Hash) *tree {
	return &tree{
		root:    entry{clone: c, name: ".", mode: filemode.Dir, hash: hash},
		folders: map[plumbing.Hash][]entry{},
	}
}

// list returns the entries of e, sorted by name; none unless it is a folder.
// The caller must not change them.
func (t *tree) list(e entry) ([]entry, error) {
	if !e.IsDir() || e.hash.IsZero() {
		return nil, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if entries, ok := t.folders[e.hash]; ok {
		return entries, nil
	}
	var folder object.Tree
	if err := e.clone.decode(plumbing.TreeObject, e.hash, &folder); err != nil {
		return nil, damaged(e.hash, err)
	}
	entries := make([]entry, 0, len(folder.Entries))
	for _, child := range folder.Entries {
		// A tree can hold names that git would refuse to check out.
		if child.Name != "." && child.Name != ".." && !strings.Contains(child.Name, "/") {
			entries = append(entries, entry{clone: e.clone, name: child.Name, mode: child.Mode, hash: child.Hash})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return a.name == b.name })
	t.folders[e.hash] = entries
	return entries, nil
}

func (t *tree) find(path string) (entry, error) {
	// Whatever is listed can be opened, and git's names need not be UTF-8.
	if !fs.ValidPath(strings.ToValidUTF8(path, "?")) {
		return entry{}, fs.ErrInvalid
	}
	e := t.root
	if path == "." {
		return e, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		entries, err := t.list(e)
		if err != nil {
			return entry{}, err
		}
		i, ok := slices.BinarySearchFunc(entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
		if !ok {
			return entry{}, fs.ErrNotExist
		}
		e = entries[i]
	}
	return e, nil
}

// at applies do to the entry at path, and gives errors the form that io/fs asks for.
func at[T any](t *tree, op, path string, do func(entry) (T, error)) (result T, err error) {
	e, err := t.find(path)
	if err == nil {
		result, err = do(e)
	}
	if err != nil {
		return result, &fs.PathError{Op: op, Path: path, Err: err}
	}
	return result, nil
}

func (t *tree) Open(path string) (fs.File, error) {
	return at(t, "open", path, func(e entry) (fs.File, error) {
		if !e.IsDir() {
			return &file{entry: e, path: path}, nil
		}
		entries, err := t.readDir(e)
		if err != nil {
			return nil, err
		}
		return &folder{file: file{entry: e, path: path}, unread: entries}, nil
	})
}

func (t *tree) ReadDir(path string) ([]fs.DirEntry, error) { return at(t, "readdir", path, t.readDir) }
func (t *tree) ReadFile(path string) ([]byte, error)       { return at(t, "read", path, entry.content) }
func (t *tree) Stat(path string) (fs.FileInfo, error)      { return at(t, "stat", path, entry.Info) }
func (t *tree) Lstat(path string) (fs.FileInfo, error)     { return at(t, "lstat", path, entry.Info) }

func (t *tree) ReadLink(path string) (string, error) {
	return at(t, "readlink", path, func(e entry) (string, error) {
		if e.mode != filemode.Symlink {
			return "", errNotLink
		}
		target, err := e.clone.blob(e.hash)
		return string(target), err
	})
}

func (t *tree) readDir(e entry) ([]fs.DirEntry, error) {
	if !e.IsDir() {
		return nil, errNotFolder
	}
	entries, err := t.list(e)
	if err != nil {
		return nil, err
	}
	list := make([]fs.DirEntry, len(entries))
	for i, child := range entries {
		list[i] = child
	}
	return list, nil
}
