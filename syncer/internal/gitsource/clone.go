package gitsource

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/resound/resound/schema"
)

const cacheSize = 32 * cache.MiByte

// A clone is a bare repository with the whole history of one branch.
type clone struct {
	dir string
	// ref is named after what is followed, so that a Source that is pointed
	// elsewhere does not take the old tip for its own.
	ref plumbing.ReferenceName

	mu    sync.Mutex // go-git is not safe for concurrent use, not even to read
	store *filesystem.Storage
	head  plumbing.Hash // what ref holds; zero before the first fetch
}

func openClone(dir, followed string) *clone {
	sum := sha256.Sum256([]byte(followed))
	c := &clone{dir: dir, ref: plumbing.NewBranchReferenceName(fmt.Sprintf("%x", sum[:8]))}
	c.reopen()
	if ref, err := c.store.Reference(c.ref); err == nil {
		c.head = ref.Hash()
	}
	return c
}

// reopen makes go-git forget the objects and packs that it has seen.
func (c *clone) reopen() {
	c.store = filesystem.NewStorage(osfs.New(c.dir), cache.NewObjectLRU(cacheSize))
}

func (c *clone) remove() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.head = plumbing.ZeroHash
	c.reopen()
	return os.RemoveAll(c.dir)
}

// create leaves an empty repository in place of whatever was there.
func (c *clone) create() error {
	if err := c.remove(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	_, err := git.InitWithOptions(c.store, nil, git.InitOptions{DefaultBranch: c.ref})
	return err
}

// advance stores pack, which may be empty, and only then moves the tip.
func (c *clone) advance(tip plumbing.Hash, pack *os.File) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.take(tip, pack); err != nil {
		return err
	}
	if err := c.store.SetReference(plumbing.NewHashReference(c.ref, tip)); err != nil {
		return err
	}
	c.head = tip
	return c.mergePacks()
}

// add stores pack, and leaves the tip alone.
func (c *clone) add(commit plumbing.Hash, pack *os.File) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.take(commit, pack); err != nil {
		return err
	}
	return c.mergePacks()
}

func (c *clone) take(tip plumbing.Hash, pack *os.File) error {
	size, err := pack.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size > 0 {
		if err := packfile.WritePackfileToObjectStorage(c.store, io.NewSectionReader(pack, 0, size)); err != nil {
			return fmt.Errorf("store the download: %w", err)
		}
	}
	if _, err := c.store.EncodedObject(plumbing.CommitObject, tip); err != nil {
		return fmt.Errorf("the remote did not send commit %s: %w", tip, err)
	}
	return nil
}

func (c *clone) tip() plumbing.Hash {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.head
}

// holds reports whether commit can be read. Packs arrive whole, so its history
// and files came with it.
func (c *clone) holds(commit plumbing.Hash) bool {
	if _, err := os.Stat(c.dir); err != nil {
		return false // whatever the cache remembers
	}
	_, err := c.read(plumbing.CommitObject, commit)
	return err == nil
}

// read returns an object's content, checked against its hash.
func (c *clone) read(kind plumbing.ObjectType, hash plumbing.Hash) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o, err := c.store.EncodedObject(kind, hash)
	if err != nil {
		return nil, err
	}
	r, err := o.Reader()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err == nil && plumbing.ComputeHash(kind, data) != hash {
		return nil, errors.New("its content does not match its hash")
	}
	return data, err
}

func (c *clone) decode(kind plumbing.ObjectType, hash plumbing.Hash, into object.Object) error {
	data, err := c.read(kind, hash)
	if err != nil {
		return err
	}
	var o plumbing.MemoryObject
	o.SetType(kind)
	if _, err := o.Write(data); err != nil {
		return err
	}
	return into.Decode(&o)
}

// mergeBase returns the newest common ancestor, or nothing if there is none.
func (c *clone) mergeBase(a, b schema.Commit) (schema.Commit, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var ends [2]*object.Commit
	for i, name := range [2]schema.Commit{a, b} {
		hash := plumbing.NewHash(string(name))
		commit, err := object.GetCommit(c.store, hash)
		if err != nil {
			return "", damaged(hash, err)
		}
		ends[i] = commit
	}
	if slices.Contains(ends[1].ParentHashes, ends[0].Hash) {
		return a, nil // spares go-git's walk through all history
	}
	bases, err := ends[0].MergeBase(ends[1])
	if err != nil {
		return "", damaged(ends[1].Hash, err)
	}
	if len(bases) == 0 {
		return "", nil
	}
	return schema.Commit(bases[0].Hash.String()), nil
}

func (c *clone) commit(name schema.Commit) (*object.Commit, error) {
	// NewHash would ignore bad hex.
	if err := name.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnknown, err)
	}
	hash, commit := plumbing.NewHash(string(name)), new(object.Commit)
	switch err := c.decode(plumbing.CommitObject, hash, commit); {
	case errors.Is(err, plumbing.ErrObjectNotFound) && (hash.IsZero() || hash != c.tip()):
		return nil, fmt.Errorf("%w %s", ErrUnknown, name)
	case err != nil:
		return nil, damaged(hash, err)
	}
	return commit, nil
}

func (c *clone) blob(hash plumbing.Hash) ([]byte, error) {
	data, err := c.read(plumbing.BlobObject, hash)
	if err != nil {
		return nil, damaged(hash, err)
	}
	return data, nil
}

func (c *clone) size(hash plumbing.Hash) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size, err := c.store.EncodedObjectSize(hash)
	if err != nil {
		return 0, damaged(hash, err)
	}
	return size, nil
}

// damaged does not wrap cause, which is fs.ErrNotExist when a pack is gone.
func damaged(hash plumbing.Hash, cause error) error {
	return fmt.Errorf("%w: object %s: %s", ErrDamaged, hash, cause.Error())
}
