package forge

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/forgetest"
	"github.com/resound/resound/schema"
)

func TestEnterpriseServerWithAPrivateCA(t *testing.T) {
	fake := forgetest.InMemory()
	server := httptest.NewTLSServer(http.StripPrefix("/api/v3", fake))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	testkit.Must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	for file, works := range map[string]bool{ca: true, "": false} {
		client, err := New(Config{URL: server.URL + "/api/v3/", Repo: fake.Repo, Token: fake.TokenFunc, CA: file})
		testkit.Must(t, err)
		if f := client.createStatus(t.Context(), commit(1), line{Status: status(whole, schema.Success, "")}); (f == nil) != works {
			t.Errorf("with CA %q: %v", file, f)
		}
	}
}

func TestOnlyGiteaHasNoBudget(t *testing.T) {
	fake := forgetest.InMemory()
	for url, limited := range map[string]bool{"": true, "https://ghe.example/api/v3": true, "https://git.example/api/v1": false} {
		client, err := New(Config{URL: url, Repo: fake.Repo, Token: fake.TokenFunc})
		testkit.Must(t, err)
		if got := NewPoster(client, testkit.Logger(t), nil).budget != nil; got != limited {
			t.Errorf("%q has a budget: %t", url, got)
		}
	}
}

func TestBadSettingsAreRefusedUnquoted(t *testing.T) {
	token := forgetest.InMemory().TokenFunc
	for _, cfg := range []Config{
		{URL: "git.example", Repo: "a/b", Token: token},
		{URL: "https://u:hunter2@git.example", Repo: "a/b", Token: token},
		{Repo: "https://hunter2@git.example/a/b", Token: token},
		{Repo: "a/..", Token: token},
		{Repo: "a/b"},
		{Repo: "a/b", Token: token, CA: os.DevNull},
	} {
		if _, err := New(cfg); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
}
