package remoteflags_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/resound/resound/cmd/internal/remoteflags"
	"github.com/resound/resound/internal/testkit"
)

// Load only reads files, so nothing here is dialled.
func TestTheForgeIsGitHubOnlyForARepositoryThere(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	testkit.Must(t, os.WriteFile(token, []byte("a token"), 0o600))
	for args, ok := range map[string]bool{
		"--repo https://GitHub.com/a/b.git":                              true,
		"--repo git@github.com:a/b.git":                                  true,
		"--repo /srv/mirror --forge-url https://git.corp.invalid/api/v3": true,
		"--repo /srv/mirror":                                             false,
		"--repo https://git.corp.invalid/a/b.git":                        false,
		"--repo git@github.com.corp.invalid:a/b.git":                     false,
	} {
		var remote remoteflags.Flags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		remote.Register(flags)
		testkit.Must(t, flags.Parse(append(strings.Fields(args), "--forge-repo", "a/b", "--forge-token-file", token)))
		if _, _, err := remote.Load(t.Context()); (err == nil) != ok || !ok && !strings.Contains(err.Error(), "needs --forge-url") {
			t.Errorf("%s: %v", args, err)
		}
	}
}
