package syncer

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/resound/resound/renderer/diff"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/bot"
	"github.com/resound/resound/syncer/internal/forge"
	"github.com/resound/resound/syncer/proxy"
	"github.com/resound/resound/syncer/rollout"
)

const (
	// reviewPatience is how long a new syncer's reviews wait for its IDCs, so
	// that a restart does not take the hosts out of every comment.
	reviewPatience = 5 * time.Second
	// The newest pages are kept, up to keptPages bytes in all.
	keptPages = 256 << 20
)

func newBot(cfg Config, poster *forge.Poster, live bot.Live, publish func(schema.Commit, string) string) (*bot.Bot, error) {
	source, err := cfg.openSource("review")
	return bot.New(bot.Config{
		Source: source, Branch: strings.TrimPrefix(cfg.Git.Branch, "refs/heads/"), Poster: poster, Log: cfg.Log,
		Timeout: bot.DefaultTimeout, Publish: publish, Live: live,
	}), err
}

// Review does once, without any IDC, what a syncer does for open pull requests
// and the merge queue. Of cfg it uses Git, Forge, State and Log. only chooses by
// the number of the pull request, which is 0 in the queue. publish is given each
// whole review, and returns a link to it or nothing.
func Review(ctx context.Context, cfg Config, only func(pull int) bool, publish func(head schema.Commit, text string) string) (reviewed int, err error) {
	client, err := cfg.logIn()
	if err != nil {
		return 0, err
	}
	b, err := newBot(cfg, forge.NewPoster(client, cfg.Log, nil), nil, publish)
	if err != nil {
		return 0, err
	}
	return b.Once(ctx, only)
}

func (s *Syncer) review(ctx context.Context) {
	for deadline := time.Now().Add(reviewPatience); time.Now().Before(deadline) && !s.connected(); {
		if !sleep(ctx, 50*time.Millisecond) {
			return
		}
	}
	s.bot.Run(ctx, s.cfg.Poll)
}

func (s *Syncer) connected() bool {
	var targets []schema.Target
	s.eachSite(func(site *site) { targets = append(targets, site.route.Target) })
	for _, t := range targets {
		if !s.inspect(t, func(proxy.State) {}) {
			return false
		}
	}
	return targets != nil
}

// live shows the bot how the IDCs and the commits stand.
type live struct{ *Syncer }

func (l live) Head(p diff.Place) (head schema.Head, ok bool) {
	ok = l.inspect(p.Target, func(state proxy.State) { head = state.Heads[p.App] })
	return head, ok
}

func (l live) Hosts(p diff.Place) (hosts []string, ok bool) {
	ok = l.inspect(p.Target, func(state proxy.State) { hosts = rollout.Roster(state.Heads[p.App], state.Echoes[p.App], time.Now()) })
	return hosts, ok
}

func (l live) Verdict(c schema.Commit) (schema.Verdict, bool) { return l.ledger.Verdict(c) }

func (l live) Link(c schema.Commit) string { return l.link("commits", c) }

func (s *Syncer) pages() string { return filepath.Join(s.cfg.State, "reviews") }

// publishReview names a page by the commit, which only the repository's readers know.
func (s *Syncer) publishReview(head schema.Commit, text string) string {
	err := os.MkdirAll(s.pages(), 0o700)
	if err == nil {
		err = errors.Join(maybe.WriteFile(filepath.Join(s.pages(), string(head)), []byte(text), 0o600), prune(s.pages(), keptPages))
	}
	if err != nil {
		s.log.Warn("cannot keep a review", "error", err)
		return ""
	}
	return s.link("reviews", head)
}

// prune removes the oldest files in dir until the rest take at most keep bytes.
func prune(dir string, keep int64) error {
	const least = 64 << 10 // which also bounds their number
	entries, err := os.ReadDir(dir)
	var files []os.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, f := range files {
		if keep -= max(f.Size(), least); keep < 0 {
			err = errors.Join(err, os.Remove(filepath.Join(dir, f.Name())))
		}
	}
	return err
}
