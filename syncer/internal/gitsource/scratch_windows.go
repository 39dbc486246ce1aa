package gitsource

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// scratch has Windows delete the file, since a program cannot while it is open.
func (c *clone) scratch() (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL | windows.O_FILE_FLAG_DELETE_ON_CLOSE
	return os.OpenFile(filepath.Join(c.dir, "download-"+rand.Text()), flags, 0o600)
}
