package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/echo"
	"github.com/resound/resound/schema"
)

const leaveTimeout = 10 * time.Second

func (h *host) leave(stored <-chan struct{}) error {
	for app := range h.snapshot() {
		h.echoes.Send(schema.Echo{App: app, Host: h.Host, Level: schema.Left})
	}
	h.echoes.Close()
	select {
	case <-stored:
		h.Log.Info("left the roster")
		return nil
	case <-time.After(leaveTimeout):
		return fmt.Errorf("no proxy took the host out of the roster; run `resound host forget %s`", h.Host)
	}
}

// leaveDropped takes the host out of the rosters of the apps that an earlier run
// followed and this one does not. It says so only until a proxy has stored it,
// since another agent may serve the app under the same name from now on.
func (h *host) leaveDropped(ctx context.Context) {
	if h.Observe || len(h.Apps) == 0 {
		return // with no list, any app may yet be added
	}
	followed := h.snapshot()
	dropped := slices.DeleteFunc(cache.Joined(h.State, h.Target), func(app string) bool { _, ok := followed[app]; return ok })
	if len(dropped) == 0 {
		return
	}
	once := echo.New(h.proxies, h.Log)
	for _, app := range dropped {
		once.Send(schema.Echo{App: app, Host: h.Host, Level: schema.Left})
	}
	once.Close()
	if once.Run(ctx); ctx.Err() != nil {
		return
	}
	for _, app := range dropped {
		if err := cache.AppIn(h.State, h.Target, app).Leave(); err != nil {
			h.Log.Warn("cannot save the state", "app", app, "error", err)
		}
		h.Log.Info("left the roster of an app that is no longer in --app; its files stay", "app", app)
	}
}
