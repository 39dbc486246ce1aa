package gitsource

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/resound/resound/schema"
)

// History calls visit for each commit that brought new content to files under
// folder, with their paths. It covers all that any ref reaches, parents first.
// In a shallow clone that is not all there was, and whole is false.
func (l *Local) History(ctx context.Context, folder string, visit func(schema.Commit, []string) error) (whole bool, _ error) {
	cut, err := l.repo.Storer.Shallow()
	if err != nil {
		return false, err
	}
	h := historian{Local: l, folder: folder, visit: visit, cut: map[plumbing.Hash]bool{}, walked: map[plumbing.Hash]bool{}, seen: map[revision]bool{}}
	for _, hash := range cut {
		h.cut[hash] = true
	}
	refs, err := l.repo.References()
	if err != nil {
		return false, err
	}
	return len(cut) == 0, refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() != plumbing.HashReference {
			return nil
		}
		return h.walk(ctx, ref.Hash())
	})
}

// A revision is one content of a file or a folder.
type revision struct {
	path string
	hash plumbing.Hash
}

type historian struct {
	*Local
	folder      string
	visit       func(schema.Commit, []string) error
	cut, walked map[plumbing.Hash]bool
	seen        map[revision]bool
}

func (h *historian) walk(ctx context.Context, hash plumbing.Hash) error {
	if h.walked[hash] || ctx.Err() != nil {
		return ctx.Err()
	}
	h.walked[hash] = true
	found, err := h.repo.Object(plumbing.AnyObject, hash)
	if err != nil {
		return fmt.Errorf("read the git object %s: %w", hash, err)
	}
	switch o := found.(type) {
	case *object.Tag:
		return h.walk(ctx, o.Target)
	case *object.Commit:
		for i := 0; i < len(o.ParentHashes) && !h.cut[hash]; i++ {
			if err := h.walk(ctx, o.ParentHashes[i]); err != nil {
				return err
			}
		}
		return h.inspect(schema.Commit(hash.String()))
	}
	return nil
}

func (h *historian) inspect(commit schema.Commit) error {
	t, err := h.source.tree(commit)
	if err != nil {
		return err
	}
	top, err := t.find(h.folder)
	if errors.Is(err, ErrDamaged) {
		return err
	}
	if !top.IsDir() {
		return nil
	}
	paths, err := h.unseen(t, new(bound), h.folder, top)
	if err != nil || len(paths) == 0 {
		return err
	}
	return h.visit(commit, paths)
}

func (h *historian) unseen(t *tree, b *bound, name string, e entry) (paths []string, _ error) {
	if h.seen[revision{name, e.hash}] {
		return nil, nil
	}
	if h.seen[revision{name, e.hash}] = true; !e.IsDir() {
		return []string{name}, nil
	}
	entries, err := t.list(e)
	if err := errors.Join(err, b.visit(name, len(entries))); err != nil {
		return nil, err
	}
	for _, child := range entries {
		more, err := h.unseen(t, b, path.Join(name, child.name), child)
		if err != nil {
			return nil, err
		}
		paths = append(paths, more...)
	}
	return paths, nil
}
