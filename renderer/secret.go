package renderer

import (
	"fmt"
	"io/fs"

	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/lang"
	"github.com/resound/resound/renderer/internal/tree"
)

// A SecretFile is one file under secrets/.
type SecretFile = lang.SecretFile

// LoadSecret reads the secret of exactly this scope, "env" or "env/idc". It is
// nil if the file is broken, which gives diagnostics, or missing, which does not.
func LoadSecret(fsys fs.FS, scope, name string) (*SecretFile, Diagnostics, error) {
	if err := CheckSecretName(name); err != nil {
		return nil, nil, err
	}
	reader := &tree.Reader{FS: fsys}
	file, diagnostics := lang.LoadSecret(reader, scope, name)
	if reader.Err != nil {
		return nil, nil, reader.Err
	}
	return file, diagnostics, nil
}

// SecretDir holds the secrets of a config repository.
const SecretDir = lang.SecretDir

// SecretPaths lists, sorted, the files under SecretDir.
func SecretPaths(fsys fs.FS) ([]string, error) {
	reader := &tree.Reader{FS: fsys}
	paths, problem := reader.Files(SecretDir)
	if problem != nil && reader.Err == nil {
		return nil, fmt.Errorf("%s %w", SecretDir, problem)
	}
	return paths, reader.Err
}

// SplitSecretPath returns false for a path at which no secret can be.
func SplitSecretPath(path string) (scope, name string, ok bool) { return lang.SplitSecretPath(path) }

// CheckSecretName reports whether name may name a secret.
func CheckSecretName(name string) error { return eval.CheckSecretName(name) }
