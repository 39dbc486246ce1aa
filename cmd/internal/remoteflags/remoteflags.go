// Package remoteflags holds the flags that name a config repository and its
// forge, and log in to both.
package remoteflags

import (
	"context"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/spf13/pflag"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/syncer"
)

// Flags are ready for Load once they are parsed.
type Flags struct {
	git                          syncer.Git
	forge                        syncer.Forge
	gitToken, forgeToken, appKey string
}

// Register adds the flags.
func (o *Flags) Register(flags *pflag.FlagSet) {
	flags.StringVar(&o.git.URL, "repo", "", "HTTPS or SSH `URL`, or local path, of the config repository")
	flags.StringVar(&o.git.Branch, "branch", "main", "`branch` to follow")
	flags.StringVar(&o.git.Dir, "dir", "", "`folder` of the repository that holds resound.hcl")
	flags.StringVar(&o.gitToken, "git-token-file", "", "`file` with the HTTPS password (default: the forge's token, if it is on the same host)")
	flags.StringVar(&o.git.SSHKey, "ssh-key", "", "private key `file` for SSH (default: as ssh does)")
	flags.StringVar(&o.git.KnownHosts, "ssh-known-hosts", "", "known_hosts `file` for SSH (default: as ssh does)")
	flags.StringVar(&o.git.CA, "forge-ca", "", "PEM `file` of a private CA for the git host and its API")
	flags.StringVar(&o.forge.URL, "forge-url", "", "root `URL` of the API of GitHub Enterprise or Gitea (needed unless --repo is on github.com)")
	flags.StringVar(&o.forge.Repo, "forge-repo", "", "`OWNER/NAME` of the repository on the forge")
	flags.StringVar(&o.forgeToken, "forge-token-file", "", "`file` with the forge's token, read again for each call")
	flags.Int64Var(&o.forge.AppID, "forge-app-id", 0, "`ID` of a GitHub App to log in as, instead of with a token")
	flags.StringVar(&o.appKey, "forge-app-key-file", "", "`file` with that App's private key")
}

// Load reads the files, so that a wrong one is noticed at the start.
func (o *Flags) Load(ctx context.Context) (git syncer.Git, forge syncer.Forge, err error) {
	git, forge = o.git, o.forge
	switch app := forge.AppID != 0; {
	case app != (o.appKey != ""):
		return git, forge, cli.Usagef("--forge-app-id and --forge-app-key-file go together")
	case forge.Repo == "" && (forge.URL != "" || o.forgeToken != "" || app):
		return git, forge, cli.Usagef("--forge-url, --forge-token-file and --forge-app-id need --forge-repo OWNER/NAME")
	case forge.Repo != "" && app == (o.forgeToken != ""):
		return git, forge, cli.Usagef("--forge-repo needs --forge-token-file, or else --forge-app-id")
	case forge.Repo != "" && forge.URL == "" && !onGitHub(git.URL):
		// The default would hand another forge's token to github.com.
		return git, forge, cli.Usagef("--repo is not on github.com, so --forge-repo needs --forge-url, the root of the forge's API")
	}
	forge.CA, forge.Token, git.Token = git.CA, SecretFile(o.forgeToken), SecretFile(o.gitToken)
	for _, read := range []func(context.Context) (string, error){forge.Token, git.Token} {
		if read != nil {
			if _, err := read(ctx); err != nil {
				return git, forge, err
			}
		}
	}
	if o.appKey != "" {
		key, err := SecretFile(o.appKey)(ctx)
		forge.AppKey = []byte(key)
		return git, forge, err
	}
	return git, forge, nil
}

func onGitHub(repo string) bool {
	endpoint, err := transport.NewEndpoint(repo)
	return err == nil && strings.HasSuffix("."+strings.ToLower(endpoint.Host), ".github.com")
}

// SecretFile reads path on every call, so that the secret can be rotated. It
// returns nil for no path.
func SecretFile(path string) func(context.Context) (string, error) {
	if path == "" {
		return nil
	}
	return func(context.Context) (string, error) { return cli.ReadSecret(path) }
}
