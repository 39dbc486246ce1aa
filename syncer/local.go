package syncer

import "github.com/resound/resound/syncer/internal/gitsource"

// A Repository is somebody's own clone, read and merged as a syncer would.
type Repository = gitsource.Local

// OpenRepository finds the repository around dir. Its trees are rooted at dir.
func OpenRepository(dir string) (*Repository, error) { return gitsource.OpenLocal(dir) }
