package tree

import (
	"path"
	"slices"
	"strings"
)

// Changes are the files that were added, edited or removed.
type Changes struct{ files, folders map[string]bool }

// NewChanges takes paths relative to the repository's root.
func NewChanges(files []string) Changes {
	c := Changes{map[string]bool{}, map[string]bool{}}
	for _, name := range files {
		c.files[name], c.files[anyEnding(path.Dir(name), path.Ext(name))] = true, true
		for dir := path.Dir(name); !c.folders[dir]; dir = path.Dir(dir) {
			c.folders[dir] = true
		}
	}
	return c
}

// anyEnding stands for the files of a folder that have one extension. No real path holds a NUL.
func anyEnding(dir, ext string) string { return dir + "/\x00" + ext }

// Reach reports whether a Reader could now get another answer for any of
// these paths: the change is at it, under it, or in place of a folder above it.
func (c Changes) Reach(paths ...string) bool {
	return slices.ContainsFunc(paths, func(name string) bool {
		if c.folders[name] {
			return true
		}
		// Not path.Dir, which cleans: this runs for every app on every commit.
		for ; name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
			if c.files[name] {
				return true
			}
		}
		return false
	})
}
