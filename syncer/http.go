package syncer

import (
	"fmt"
	"net/http"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/forge"
)

// Handler serves /webhook, and the pages that statuses link to.
func (s *Syncer) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/webhook", forge.Webhook(s.cfg.Forge.WebhookSecret, s.fetch.raise, func() {
		if s.bot != nil {
			s.bot.Hint()
		}
	}))
	mux.HandleFunc("GET /reviews/{commit}", s.serveReview)
	mux.HandleFunc("GET /commits/{commit}", s.serveCommit)
	return mux
}

// serveCommit shows the descriptions whole, which a forge cuts short.
func (s *Syncer) serveCommit(w http.ResponseWriter, r *http.Request) {
	v, ok := s.ledger.Verdict(schema.Commit(r.PathValue("commit")))
	if !ok {
		http.Error(w, "no verdict for this commit", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	for _, status := range v.Statuses() {
		_, _ = fmt.Fprintln(w, status.Context, status.State, status.Description)
	}
}
