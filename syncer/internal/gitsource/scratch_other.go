//go:build !windows

package gitsource

import (
	"errors"
	"os"
)

// scratch returns a file without a name, of which a crash leaves nothing.
func (c *clone) scratch() (*os.File, error) {
	f, err := os.CreateTemp(c.dir, "download-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
