package renderer

import (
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

// CheckSecretName reports whether name may name a secret.
func CheckSecretName(name string) error { return eval.CheckSecretName(name) }
