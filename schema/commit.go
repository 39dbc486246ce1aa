package schema

import (
	"fmt"
	"regexp"
)

// A Commit is a full git commit hash, in hex.
type Commit string

var commitPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Validate checks the form of c, which becomes part of keys and URLs.
func (c Commit) Validate() error {
	if !commitPattern.MatchString(string(c)) {
		return fmt.Errorf("%.80q is not a full commit hash", string(c))
	}
	return nil
}

// Short is the form for people.
func (c Commit) Short() string { return string(c[:min(7, len(c))]) }
