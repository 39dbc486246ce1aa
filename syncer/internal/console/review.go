package console

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/resound/resound/schema"
)

// review serves the whole diff that a pull request's comment links to. Without
// access rules nobody could sign in, so the hash, which only the repository's
// readers know, has to do.
func (c *console) review(w http.ResponseWriter, r *http.Request) {
	req, err := c.admit(r)
	if err != nil && c.Access.configured() {
		c.fail(w, req, err)
		return
	}
	text, err := c.openReview(schema.Commit(r.PathValue("commit")))
	if err != nil {
		c.fail(w, req, err)
		return
	}
	defer text.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.Copy(w, text) // the status has been sent
}

func (c *console) openReview(head schema.Commit) (*os.File, error) {
	if head.Validate() == nil {
		if f, err := os.Open(filepath.Join(c.Reviews, string(head))); !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
	}
	return nil, problemf(http.StatusNotFound, "This syncer keeps no review of that commit. 'resound diff' gives the same in a checkout.")
}
