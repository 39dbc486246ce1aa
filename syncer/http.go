package syncer

import (
	"net/http"

	"github.com/resound/resound/syncer/internal/forge"
)

// Handler serves /webhook, the pages of reviews, and the console.
func (s *Syncer) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/webhook", forge.Webhook(s.cfg.Forge.WebhookSecret, s.fetch.raise, func() {
		if s.bot != nil {
			s.bot.Hint()
		}
	}))
	mux.HandleFunc("GET /reviews/{commit}", s.serveReview)
	mux.Handle("/", s.console)
	return mux
}
