package console

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/resound/resound/schema"
)

// A Forge makes links to the repository's own pages. They are empty without Repo.
type Forge struct {
	// API is empty for github.com. Repo is OWNER/NAME.
	API, Repo string
	// Dir is the folder that holds resound.hcl.
	Branch, Dir string
}

func (f Forge) page(fragment string, parts ...string) string {
	u, err := url.Parse(cmp.Or(f.API, "https://api.github.com"))
	if err != nil || f.Repo == "" {
		return ""
	}
	root, _, onSite := strings.Cut(u.Path, "/api/v")
	if !onSite {
		u.Host = strings.TrimPrefix(u.Host, "api.")
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: path.Join("/", root, f.Repo, path.Join(parts...)), Fragment: fragment}).String()
}

// Commit links to a commit.
func (f Forge) Commit(c schema.Commit) string { return f.page("", "commit", string(c)) }

// Edit links to the editor for a file, at a line unless that is 0.
func (f Forge) Edit(file string, line int) string {
	verb, fragment := "edit", ""
	if strings.Contains(f.API, "/api/v1") {
		verb = "_edit" // Gitea
	}
	if line > 0 {
		fragment = fmt.Sprint("L", line)
	}
	return f.page(fragment, verb, strings.TrimPrefix(f.Branch, "refs/heads/"), f.Dir, file)
}
