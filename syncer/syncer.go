// Package syncer follows a git branch, drives each commit's releases through
// every IDC's proxy, and reports how the commit stands. It keeps nothing that
// it cannot rebuild from git and the IDCs.
package syncer

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/bot"
	"github.com/resound/resound/syncer/internal/forge"
	"github.com/resound/resound/syncer/internal/gitsource"
	"github.com/resound/resound/syncer/internal/ledger"
)

// Config is what a syncer runs on.
type Config struct {
	Git Git
	// Forge.Repo is empty to post no statuses.
	Forge Forge
	// State is the folder for the clones and the pages of reviews.
	State string
	Poll  time.Duration
	// TLS is for the proxies; nil for plaintext.
	TLS *tls.Config
	// PublicURL is where statuses link to; empty for no links.
	PublicURL string
	Console   Console
	Log       *slog.Logger

	// Proxies, if set, replace every address in resound.hcl.
	Proxies []string
	// NoMirror publishes nothing for resound-kube, so no release waits for it to join.
	NoMirror bool
	// Prepare, if set, sees each tip before anything of it is published.
	Prepare func(context.Context, *renderer.Result) error
	// Report, if set, is told each new status, one at a time.
	Report func(schema.Commit, schema.Status)
}

// Git names the branch to follow.
type Git struct {
	// URL is an HTTP(S) or SSH address, or a local path.
	URL string
	// Branch is empty to follow HEAD. Dir is the folder that holds resound.hcl.
	Branch, Dir string
	// Token, if set, gives the HTTP(S) password. The default is the forge's
	// token, if the forge is on the same host.
	Token func(context.Context) (string, error)
	// SSHKey, KnownHosts and CA are optional files.
	SSHKey, KnownHosts, CA string
}

// Forge names the repository that shows the statuses.
type Forge struct {
	// URL is the root of the API; empty for github.com. Repo is OWNER/NAME.
	URL, Repo string
	Token     func(context.Context) (string, error)
	// AppID and AppKey, in PEM, log in as a GitHub App instead of with Token.
	AppID  int64
	AppKey []byte
	// NoReview leaves pull requests alone. So does following HEAD.
	NoReview bool
	// CA is an optional file.
	CA string
	// WebhookSecret is empty to refuse every webhook.
	WebhookSecret []byte
}

// A Syncer runs once.
type Syncer struct {
	cfg    Config
	log    *slog.Logger
	source *gitsource.Source
	ledger *ledger.Ledger
	// poster is nil without a forge.
	poster *forge.Poster
	// bot is nil unless pull requests are reviewed.
	bot     *bot.Bot
	console http.Handler
	// shown is the follower's tip, for the console.
	shown atomic.Pointer[rendered]

	// fetch asks the follower to fetch, and judge the reporter to judge.
	fetch, judge signal

	mu    sync.Mutex
	sites map[schema.Target]*site
	// unread are stored verdicts that the follower has yet to take up.
	unread verdicts
	// answered means that some target has been read since the start.
	answered bool
	tasks    sync.WaitGroup
}

// New checks cfg. It uses no network.
func New(cfg Config) (*Syncer, error) {
	s := &Syncer{
		cfg: cfg, log: cfg.Log, ledger: ledger.New(),
		fetch: newSignal(), judge: newSignal(),
		sites: map[schema.Target]*site{}, unread: verdicts{},
	}
	if cfg.Forge.Repo != "" {
		client, err := cfg.logIn()
		if err != nil {
			return nil, err
		}
		s.poster = forge.NewPoster(client, s.log, func(schema.Commit) { s.judge.raise() })
	}
	var err error
	if s.poster != nil && cfg.Git.Branch != "" && !cfg.Forge.NoReview {
		if s.bot, err = newBot(cfg, s.poster, live{s}, s.publishReview); err != nil {
			return nil, err
		}
	}
	if s.console, err = s.newConsole(); err != nil {
		return nil, err
	}
	s.source, err = cfg.openSource("clone")
	return s, err
}

// logIn also lets git use the forge's token, where it has none of its own.
func (c *Config) logIn() (*forge.Client, error) {
	f := c.Forge
	client, err := forge.New(forge.Config{URL: f.URL, Repo: f.Repo, Token: f.Token, App: forge.App{ID: f.AppID, Key: f.AppKey}, CA: f.CA})
	if err == nil && c.Git.Token == nil && sameHost(c.Git.URL, cmp.Or(f.URL, "https://api.github.com")) {
		c.Git.Token = client.Token
	}
	return client, err
}

func (c *Config) openSource(folder string) (*gitsource.Source, error) {
	g := c.Git
	return gitsource.Open(gitsource.Config{
		URL: g.URL, Branch: g.Branch, Dir: g.Dir, Clone: filepath.Join(c.State, folder),
		Token: g.Token, SSHKey: g.SSHKey, KnownHosts: g.KnownHosts, CA: g.CA,
	})
}

// sameHost reports whether the forge's token may be shown to the git host.
func sameHost(gitURL, apiURL string) bool {
	git, gitErr := url.Parse(gitURL)
	api, apiErr := url.Parse(apiURL)
	return gitErr == nil && apiErr == nil && git.Scheme == api.Scheme && (git.Host == api.Host || "api."+git.Host == api.Host)
}

// Run works until ctx ends. No outage stops it, so it always returns nil.
func (s *Syncer) Run(ctx context.Context) error {
	if s.poster != nil {
		s.tasks.Go(func() { s.poster.Run(ctx) })
	}
	if s.bot != nil {
		s.tasks.Go(func() { s.review(ctx) })
	}
	s.tasks.Go(func() { s.report(ctx) })
	(&follower{Syncer: s}).run(ctx)
	s.tasks.Wait()
	return nil
}

// A signal wakes one goroutine, once, however often it was raised meanwhile.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// at fires at t, and never for the zero time.
func at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
