package servecmd

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/schema/statedir"
	"github.com/resound/resound/syncer"
)

type syncerOptions struct {
	syncer.Config
	listen                              string
	gitToken, forgeToken, webhookSecret string
	tls                                 cli.TLS
}

func syncerCommand() *cobra.Command {
	var o syncerOptions
	cmd := &cobra.Command{
		Use:   "syncer",
		Short: "Ship each commit of a branch, and report how it stands",
		Long: `Ship each commit of a branch to every IDC, and report how it stands.

Every flag can also be set by its variable: --forge-repo by RESOUND_FORGE_REPO.`,
		Example: `  resound syncer --repo https://github.com/example/config.git --state /var/lib/resound --listen :7300 \
    --forge-repo example/config --forge-token-file token --webhook-secret-file webhook-secret \
    --tls-ca ca.pem --tls-cert syncer.pem --tls-key syncer.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.register(cmd.Flags())
	cli.FromEnv(cmd.Flags())
	cli.Require(cmd, "repo", "state", "listen")
	return cmd
}

func (o *syncerOptions) register(flags *pflag.FlagSet) {
	flags.StringVar(&o.Git.URL, "repo", "", "HTTPS or SSH `URL`, or local path, of the config repository")
	flags.StringVar(&o.Git.Branch, "branch", "main", "`branch` to follow")
	flags.StringVar(&o.Git.Dir, "dir", "", "`folder` of the repository that holds resound.hcl")
	flags.StringVar(&o.gitToken, "git-token-file", "", "`file` with the HTTPS password (default: the forge's token, if it is on the same host)")
	flags.StringVar(&o.Git.SSHKey, "ssh-key", "", "private key `file` for SSH (default: as ssh does)")
	flags.StringVar(&o.Git.KnownHosts, "ssh-known-hosts", "", "known_hosts `file` for SSH (default: as ssh does)")
	flags.StringVar(&o.Git.CA, "forge-ca", "", "PEM `file` of a private CA for the git host and its API")
	flags.StringVar(&o.State, "state", "", "`folder` for the clone")
	flags.StringVar(&o.listen, "listen", "", "`address` for /webhook and the pages that statuses link to")
	flags.StringVar(&o.PublicURL, "public-url", "", "`URL` that statuses link to (default: the listen address)")
	flags.DurationVar(&o.Poll, "poll", 30*time.Second, "how often to fetch without a webhook")
	flags.StringVar(&o.Forge.URL, "forge-url", "", "root `URL` of the API of GitHub Enterprise or Gitea (default: github.com)")
	flags.StringVar(&o.Forge.Repo, "forge-repo", "", "`OWNER/NAME` of the repository that shows the statuses")
	flags.StringVar(&o.forgeToken, "forge-token-file", "", "`file` with the forge's token, read again for each call")
	flags.StringVar(&o.webhookSecret, "webhook-secret-file", "", "`file` with the secret that signs webhooks; without it all are refused")
	o.tls.Register(flags)
}

func (o *syncerOptions) run(cmd *cobra.Command) error {
	if err := o.complete(cmd.Context()); err != nil {
		return err
	}
	unlock, err := statedir.Open(o.State)
	if err != nil {
		return err
	}
	defer unlock()
	listener, err := cli.Listen(cmd.Context(), o.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if o.PublicURL == "" {
		o.PublicURL = "http://" + reachable(listener.Addr())
	}
	o.Log = cli.Logger(cmd)
	s, err := syncer.New(o.Config)
	if err != nil {
		return err
	}
	o.Log.Info("syncer is listening", "address", listener.Addr())
	g, ctx := errgroup.WithContext(cmd.Context())
	g.Go(func() error { return s.Run(ctx) })
	g.Go(func() error { return cli.ServeHTTP(ctx, listener, s.Handler()) })
	return g.Wait()
}

func (o *syncerOptions) complete(ctx context.Context) (err error) {
	switch {
	case o.Poll <= 0:
		return cli.Usagef("--poll must be longer than 0")
	case o.Forge.Repo == "" && (o.Forge.URL != "" || o.forgeToken != ""):
		return cli.Usagef("--forge-url and --forge-token-file need --forge-repo OWNER/NAME")
	case o.Forge.Repo != "" && o.forgeToken == "":
		return cli.Usagef("--forge-repo needs --forge-token-file")
	}
	if o.TLS, err = o.tls.Config(); err != nil {
		return err
	}
	o.Forge.CA, o.Forge.Token, o.Git.Token = o.Git.CA, secretFile(o.forgeToken), secretFile(o.gitToken)
	for _, read := range []func(context.Context) (string, error){o.Forge.Token, o.Git.Token} {
		if read != nil {
			if _, err := read(ctx); err != nil {
				return err
			}
		}
	}
	if o.webhookSecret != "" {
		secret, err := secretFile(o.webhookSecret)(ctx)
		o.Forge.WebhookSecret = []byte(secret)
		return err
	}
	return nil
}

// secretFile reads path on every call, so that the secret can be rotated. It
// returns nil for no path.
func secretFile(path string) func(context.Context) (string, error) {
	if path == "" {
		return nil
	}
	return func(context.Context) (string, error) {
		b, err := os.ReadFile(path)
		secret := strings.TrimSpace(strings.TrimPrefix(string(b), "\ufeff"))
		if err == nil && secret == "" {
			err = fmt.Errorf("%s is empty", path)
		}
		return secret, err
	}
}

// reachable puts this machine's name in place of a wildcard address.
func reachable(addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		if name, err := os.Hostname(); err == nil {
			return net.JoinHostPort(name, fmt.Sprint(tcp.Port))
		}
	}
	return addr.String()
}
