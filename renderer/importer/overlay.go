package importer

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing/fstest"
)

// An overlay is a repository after some writes. It lists only the app that they
// touch, so that an import costs the same beside hundreds of others.
type overlay struct {
	below fs.FS
	above fstest.MapFS
}

func newOverlay(below fs.FS, writes []Write) overlay {
	o := overlay{below, fstest.MapFS{}}
	for _, w := range writes {
		o.above[w.Path] = &fstest.MapFile{Data: w.Data}
	}
	return o
}

// side prefers what is below for a folder or a link, so that a link is seen as one.
func (o overlay) side(name string) fs.FS {
	info, err := fs.Lstat(o.below, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && o.above[name] != nil {
		return o.above
	}
	return o.below
}

func (o overlay) Open(name string) (fs.File, error)      { return o.side(name).Open(name) }
func (o overlay) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(o.side(name), name) }
func (o overlay) ReadLink(name string) (string, error)   { return fs.ReadLink(o.side(name), name) }

func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	added, _ := o.above.ReadDir(name) // none, if no write is in this folder
	if name == "apps" {
		return added, nil
	}
	entries, err := fs.ReadDir(o.side(name), name)
	entries = append(added, entries...)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), err
}
