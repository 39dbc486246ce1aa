package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/agent/client"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func TestRestartedAgentHearsTheReportAgain(t *testing.T) {
	a := newAgent(t).start().ship("v1", `{"limit": 1}`)
	config := a.open(a.options())
	a.await(accepted)
	a.stop()
	equal(t, config.Get().Limit, 1)
	a.start().ship("v1", `{"limit": 1}`).await(accepted)
	a.ship("v2", `{"limit": 2}`).await(accepted)
	equal(t, config.Get().Limit, 2)
}

func TestStartsFromTheFilesWhileTheAgentIsDown(t *testing.T) {
	a := newAgent(t)
	testkit.Must(t, installSet(a.root, "v1", map[string]string{".remote.json": `{"limit": 7}`, "conf/a": "x"}))
	config := a.open(a.options())
	s := config.Snapshot()
	equal(t, fmt.Sprintf("%s %s %d %s", s.Version, s.Source, s.Values.Limit, s.Files), "v1 files 7 map[conf/a:x]")

	// The same version needs no restart, whatever the strategy and the counter.
	a.start().publish(serve.Config{Version: "v1", Remote: []byte(`{"limit": 7}`), Restart: 3, Reload: &schema.Reload{Strategy: schema.Restart}})
	a.await(accepted)
	equal(t, config.Snapshot().Source, "etcd")
}

func TestDefaultsAloneAreNoConfig(t *testing.T) {
	a := newAgent(t)
	testkit.Must(t, installSet(a.root, "v1", map[string]string{".remote.json": `{"limit": `}))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := client.Open(ctx, "shop", a.options()); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestOpenWaitsForTheFirstRelease(t *testing.T) {
	a := newAgent(t).start()
	published := make(chan error, 1)
	time.AfterFunc(50*time.Millisecond, func() { published <- a.Publish(serve.Config{Version: "v1"}, serve.Origin{}) })
	equal(t, a.open(a.options()).Snapshot().Version, "v1")
	testkit.Must(t, <-published)
}

func TestVariablesLeadToTheAgentOverTCP(t *testing.T) {
	a := newAgent(t).start().ship("v1", `{}`)
	t.Setenv("RESOUND_SOCKET", "")
	t.Setenv("RESOUND_STATE", "")
	t.Setenv("RESOUND_LISTEN", a.addr)
	t.Setenv("RESOUND_ROOT", a.root)
	// An install leaves the token be.
	testkit.Must(t, installSet(a.root, "v1", map[string]string{".remote.json": `{}`}))
	a.open(client.Options[settings]{Log: testkit.Logger(t)})
	a.await(accepted)

	// Files are no way around a refusal.
	testkit.Must(t, os.Remove(filepath.Join(a.root, "shop", ".token")))
	if _, err := client.Open(t.Context(), "shop", client.Options[settings]{}); !strings.Contains(fmt.Sprint(err), "access denied") {
		t.Errorf("got %v", err)
	}
}
