package repocmd

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer"
)

// The most that a key opens of one file.
const (
	currentValue = "current"
	olderValue   = "older"
	removedValue = "removed"
)

// A reading is what one key can open of one file.
type reading struct {
	File   string `json:"file"`
	Scope  string `json:"scope"`
	Secret string `json:"secret"`
	Key    string `json:"key"`
	// Recipients are the names that the key had in the commits that sealed to it.
	Recipients []string `json:"recipients"`
	Opens      string   `json:"opens"`
	// Listed is whether the file is still sealed to the key.
	Listed bool `json:"listed"`
	// Commit is the first that gave the key what it opens; empty for the work tree.
	Commit schema.Commit `json:"commit,omitempty"`
}

type fileKey struct{ file, key string }

// An archive takes in revisions, oldest first.
type archive struct {
	// today has a nil for each file that is there but broken.
	today      map[string]*renderer.SecretFile
	readings   map[fileKey]reading
	unreadable []string
}

func readHistory(ctx context.Context) (r readersReport, _ error) {
	repo, err := syncer.OpenRepository(".")
	if err != nil {
		return r, err
	}
	paths, err := renderer.SecretPaths(repository())
	if err != nil {
		return r, err
	}
	a := archive{today: map[string]*renderer.SecretFile{}, readings: map[fileKey]reading{}}
	for _, path := range paths {
		a.today[path], _ = readSecret(repository(), path) // add says why not
	}
	r.Complete, err = repo.History(ctx, renderer.SecretDir, func(commit schema.Commit, paths []string) error {
		tree, err := repo.Tree(commit)
		if err != nil {
			return err
		}
		return a.add(tree, commit, paths)
	})
	if err = cmp.Or(err, a.add(repository(), "", paths)); err != nil {
		return r, err
	}
	r.Readings, r.Unreadable = slices.AppendSeq([]reading{}, maps.Values(a.readings)), a.unreadable
	slices.SortFunc(r.Readings, func(x, y reading) int {
		return cmp.Or(cmp.Compare(x.File, y.File), slices.Compare(x.Recipients, y.Recipients), cmp.Compare(x.Key, y.Key))
	})
	return r, nil
}

func (a *archive) add(tree fs.FS, commit schema.Commit, paths []string) error {
	fleet, _, err := renderer.LoadFleet(tree)
	if err != nil {
		return err
	}
	for _, path := range paths {
		scope, name, ok := renderer.SplitSecretPath(path)
		if !ok {
			continue
		}
		file, _, err := renderer.LoadSecret(tree, scope, name)
		if err != nil {
			return err
		}
		if file == nil {
			a.unreadable = append(a.unreadable, fmt.Sprintf("%s in %s, which is not a sealed secret", path, cmp.Or(commit.Short(), "the work tree")))
			continue
		}
		for _, key := range file.SealedTo {
			a.note(fleet, commit, file, key)
		}
	}
	return nil
}

// note takes a nil fleet for a commit whose resound.hcl is broken.
func (a *archive) note(fleet *renderer.Fleet, commit schema.Commit, file *renderer.SecretFile, key string) {
	opens := olderValue
	today, exists := a.today[file.Path()]
	if !exists {
		opens = removedValue
	} else if today == nil || today.Version == file.Version {
		opens = currentValue
	}
	r, known := a.readings[fileKey{file.Path(), key}]
	if !known {
		r = reading{File: file.Path(), Scope: file.Scope, Secret: file.Name, Key: key, Recipients: []string{}}
		r.Listed = today != nil && slices.Contains(today.SealedTo, key)
	}
	if !known || opens == currentValue && r.Opens != currentValue {
		r.Opens, r.Commit = opens, commit
	}
	if fleet != nil {
		if name := fleet.RecipientName(key); name != "" && !slices.Contains(r.Recipients, name) {
			r.Recipients = append(r.Recipients, name)
		}
	}
	a.readings[fileKey{file.Path(), key}] = r
}
