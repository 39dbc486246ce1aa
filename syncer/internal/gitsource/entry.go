package gitsource

import (
	"bytes"
	"io"
	"io/fs"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// An entry is a name in a tree. The zero entry stands for one that is absent.
type entry struct {
	clone *clone
	name  string
	mode  filemode.FileMode
	hash  plumbing.Hash
	// blend is the content of a file that a merge made, which git does not hold.
	blend *[]byte
}

func (e entry) Name() string      { return e.name }
func (e entry) IsDir() bool       { return e.mode == filemode.Dir }
func (e entry) Type() fs.FileMode { return e.Mode().Type() }

func (e entry) Mode() fs.FileMode {
	switch e.mode {
	case filemode.Dir:
		return fs.ModeDir | 0o755
	case filemode.Regular, filemode.Deprecated:
		return 0o644
	case filemode.Executable:
		return 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	default:
		return fs.ModeIrregular
	}
}

func (e entry) Info() (fs.FileInfo, error) {
	if !e.mode.IsFile() {
		return info{entry: e}, nil
	}
	if e.blend != nil {
		return info{entry: e, size: int64(len(*e.blend))}, nil
	}
	size, err := e.clone.size(e.hash)
	if err != nil {
		return nil, err
	}
	return info{entry: e, size: size}, nil
}

func (e entry) content() ([]byte, error) {
	if !e.Mode().IsRegular() {
		return nil, errNotFile
	}
	if e.blend != nil {
		return bytes.Clone(*e.blend), nil
	}
	return e.clone.blob(e.hash)
}

type info struct {
	entry
	size int64
}

func (i info) Size() int64      { return i.size }
func (info) ModTime() time.Time { return time.Time{} }
func (info) Sys() any           { return nil }

// A file loads its blob at the first Read, so that one that is too large can be
// opened, measured and refused for nothing.
type file struct {
	entry  entry
	path   string
	reader *bytes.Reader
}

func (f *file) Stat() (fs.FileInfo, error) { return f.entry.Info() }
func (*file) Close() error                 { return nil }

func (f *file) Read(p []byte) (int, error) {
	if f.reader == nil {
		data, err := f.entry.content()
		if err != nil {
			return 0, &fs.PathError{Op: "read", Path: f.path, Err: err}
		}
		f.reader = bytes.NewReader(data)
	}
	return f.reader.Read(p)
}

type folder struct {
	file
	unread []fs.DirEntry
}

func (f *folder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.unread) {
		n = len(f.unread)
	}
	entries := f.unread[:n:n]
	f.unread = f.unread[n:]
	return entries, nil
}
