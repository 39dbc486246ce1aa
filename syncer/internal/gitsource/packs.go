package gitsource

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// Every fetch with news adds a pack, every lookup tries them all, and go-git
// never tidies up.
const maxPacks = 32

// mergePacks joins the smaller half of the packs once there are too many. The
// large ones are left alone, so the cost follows recent change, not history.
// The caller holds c.mu.
func (c *clone) mergePacks() error {
	packs, err := c.store.ObjectPacks()
	if err != nil || len(packs) <= maxPacks {
		return err
	}
	defer c.reopen()
	if err := c.mergeSmallest(packs); err != nil {
		return fmt.Errorf("%w: merge packs: %s", ErrDamaged, err.Error())
	}
	return nil
}

func (c *clone) mergeSmallest(packs []plumbing.Hash) error {
	sizes := map[plumbing.Hash]int64{}
	for _, pack := range packs {
		info, err := os.Stat(c.packFile(pack, "pack"))
		if err != nil {
			return err
		}
		sizes[pack] = info.Size()
	}
	slices.SortFunc(packs, func(a, b plumbing.Hash) int { return cmp.Compare(sizes[a], sizes[b]) })
	packs = packs[:len(packs)/2]

	objects := map[plumbing.Hash]bool{}
	for _, pack := range packs {
		if err := c.listPack(pack, objects); err != nil {
			return err
		}
	}
	w, err := c.store.PackfileWriter()
	if err != nil {
		return err
	}
	const deltaWindow = 10 // as in git
	merged, err := packfile.NewEncoder(w, c.store, false).Encode(slices.Collect(maps.Keys(objects)), deltaWindow)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	for _, pack := range packs {
		if pack == merged {
			continue
		}
		if err := c.store.DeleteOldObjectPackAndIndex(pack, time.Time{}); err != nil {
			return err
		}
	}
	return nil
}

func (c *clone) listPack(pack plumbing.Hash, into map[plumbing.Hash]bool) error {
	f, err := os.Open(c.packFile(pack, "idx"))
	if err != nil {
		return err
	}
	defer f.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(f).Decode(index); err != nil {
		return err
	}
	entries, err := index.Entries()
	if err != nil {
		return err
	}
	defer entries.Close()
	for {
		e, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		into[e.Hash] = true
	}
}

func (c *clone) packFile(pack plumbing.Hash, extension string) string {
	return filepath.Join(c.dir, "objects", "pack", fmt.Sprintf("pack-%s.%s", pack, extension))
}
