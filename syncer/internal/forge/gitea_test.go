//go:build real

package forge

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/giteatest"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

func TestRealGiteaSendsHintsAndShowsStatuses(t *testing.T) {
	gitea := giteatest.Start(t)
	repo, work := gitea.CreateRepo("config"), gittest.New(t)
	work.Commit("first", map[string]string{"a": "1"})
	work.Git("push", repo.PushURL, "main")
	work.Commit("second", map[string]string{"a": "2"})
	work.Git("push", repo.PushURL, "main:change")
	pull := repo.OpenPull("change", "Change a")

	var jsonHint, formHint atomic.Bool
	for contentType, hinted := range map[string]*atomic.Bool{"json": &jsonHint, "form": &formHint} {
		server := httptest.NewServer(Webhook([]byte("hook-secret"), func() { hinted.Store(true) }, func() {}))
		t.Cleanup(server.Close)
		repo.AddWebhook(server.URL, "hook-secret", contentType)
	}
	merged := repo.Merge(pull)

	client, err := New(Config{URL: gitea.URL, Repo: repo.Name, Token: gitea.TokenFunc})
	testkit.Must(t, err)
	p := NewPoster(client, testkit.Logger(t), nil)
	testkit.Background(t, func(ctx context.Context) error { p.Run(ctx); return nil })
	for _, state := range []schema.State{schema.Pending, schema.Error, schema.Failure, schema.Success} {
		p.Post(merged, status(bj, state, "上海 🚀\n"+strings.Repeat("x", 400)), link)
		p.Post(merged, status(whole, state, "orders"), "")
		testkit.Eventually(t, func() error {
			got := repo.Statuses(merged)
			if !p.Idle(merged) || got[whole] != status(whole, state, "orders") || got[bj].State != state || !strings.HasPrefix(got[bj].Description, "上海") {
				return fmt.Errorf("want %s, Gitea shows %v", state, got)
			}
			return nil
		})
	}
	testkit.Eventually(t, func() error {
		if !jsonHint.Load() || !formHint.Load() {
			return fmt.Errorf("hinted by JSON: %t, by form: %t", jsonHint.Load(), formHint.Load())
		}
		return nil
	})
}
