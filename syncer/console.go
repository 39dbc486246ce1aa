package syncer

import (
	"context"
	"crypto/tls"
	"embed"
	"fmt"
	"net/http"

	"github.com/resound/resound/renderer/diff"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/console"
	"github.com/resound/resound/syncer/internal/gitsource"
	"github.com/resound/resound/syncer/proxy"
)

// Console is who may use the web console, and how it acts for them.
type Console struct {
	console.Access
	// TLS holds an operator's certificate, since proxies take no order from a syncer's.
	TLS *tls.Config
}

func (s *Syncer) newConsole() (http.Handler, error) {
	cfg := console.Config{
		Syncer: window{s}, Ledger: s.ledger, Access: s.cfg.Console.Access, Reviews: s.pages(), PublicURL: s.cfg.PublicURL, Log: s.log,
		Forge: console.Forge{API: s.cfg.Forge.URL, Repo: s.cfg.Forge.Repo, Branch: s.cfg.Git.Branch, Dir: s.cfg.Git.Dir},
	}
	if s.cfg.TLS != nil && s.cfg.Console.TLS == nil {
		cfg.ReadOnly = "Read-only: the syncer has no operator's certificate (--console-cert, --console-key)."
	}
	return console.New(cfg)
}

// A window shows the console git and the IDCs.
type window struct{ *Syncer }

func (w window) Tip() diff.Side {
	tip := w.shown.Load()
	if tip == nil {
		return diff.Side{}
	}
	side, _ := w.side(*tip) // a clone that is being made again has no tip to show
	return side
}

func (w window) side(r rendered) (side diff.Side, err error) {
	side.FS = embed.FS{} // no files, before the first commit
	if r.commit != "" {
		if side.FS, err = w.source.Tree(r.commit); err != nil {
			return diff.Side{}, err
		}
	}
	side.Commit, side.Result = r.commit, r.result
	return side, nil
}

func (w window) Render(ctx context.Context, commit schema.Commit) (diff.Side, error) {
	tip := w.Tip()
	r, err := w.render(ctx, rendered{tip.Commit, tip.Result}, commit)
	if err != nil {
		return diff.Side{}, err
	}
	return w.side(r)
}

func (w window) Commit(hash schema.Commit) (gitsource.Info, error) { return w.source.Commit(hash) }

func (w window) Inspect(t schema.Target, look func(proxy.State)) bool { return w.inspect(t, look) }

func (w window) Act(ctx context.Context, t schema.Target, app string, o proxy.Order) (schema.Head, error) {
	route := proxy.Route{Target: t, TLS: w.cfg.Console.TLS, VerdictsOnly: true}
	w.eachSite(func(s *site) {
		if s.route.Target == t {
			route.Proxies = s.route.Proxies
		}
	})
	session, err := route.Open(ctx)
	if err != nil {
		return schema.Head{}, fmt.Errorf("cannot reach %s: %w", t, err)
	}
	defer session.Close()
	return session.Act(app, o)
}
