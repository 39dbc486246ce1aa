// Package usage learns the commands and flags of the built programs from their help.
package usage

import (
	"regexp"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
)

// Commands has the flags of each command, such as "resound secret set".
type Commands map[string]Flags

// Flags tells, for each name with its dashes, whether a value follows it.
type Flags map[string]bool

var (
	subcommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z][a-z]`)
	flag       = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[a-z0-9-]+)(?:\[=\S+\])?((?: \S+)*)  `)
)

// Load asks every command of the three programs.
func Load(t testing.TB) Commands {
	t.Helper()
	all := Commands{}
	for _, program := range []string{"resound", "resound-agent", "resound-kube"} {
		all.add(t, program)
	}
	return all
}

func (c Commands) add(t testing.TB, command string) {
	_, help, _ := strings.Cut(proc.Script(t, "", nil, command+" --help").Exits(0, "Usage:").Stdout, "Usage:")
	c[command] = Flags{}
	for _, m := range flag.FindAllStringSubmatch(help, -1) {
		if c[command][m[2]] = m[3] != ""; m[1] != "" {
			c[command][m[1]] = m[3] != ""
		}
	}
	for _, m := range subcommand.FindAllStringSubmatch(help, -1) {
		if m[1] != "help" {
			c.add(t, command+" "+m[1])
		}
	}
}
