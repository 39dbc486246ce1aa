package fleetcmd

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
)

func TestWhatStandsInTheWayOfRevoking(t *testing.T) {
	fleet, _, err := renderer.LoadFleet(fstest.MapFS{"resound.hcl": {Data: []byte("env \"prod\" {\nidc \"bj\" {}\n}")}})
	testkit.Must(t, err)
	git := &checkout{fleet: fleet, files: map[scopedName]*renderer.SecretFile{
		{"prod", "db"}:    {Secret: schema.Secret{Version: "shadowed"}},
		{"prod/bj", "db"}: {Secret: schema.Secret{Version: "new"}},
	}}
	// A bundle's digest is the version of its secret.
	fetch := func(_ string, d schema.Digest) (schema.Bundle, error) {
		if d == "lost" {
			return schema.Bundle{}, errors.New("not found")
		}
		return schema.Bundle{Reload: &schema.Reload{}, Secrets: []schema.Secret{{Name: "db", Version: string(d)}}}, nil
	}
	on := func(d schema.Digest) schema.Head {
		return schema.Head{Stack: schema.Stack{Serial: 1, Stable: schema.Release{Digest: d}}}
	}
	runs := func(d schema.Digest) schema.Echo { return schema.Echo{Digest: d, Running: d, Level: schema.Reloaded} }
	awaited, ahead, retired := on("new"), on("new"), on("old")
	awaited.Rollout, retired.Retired = &schema.Rollout{Hosts: []string{"other"}}, true
	ahead.Wanted, ahead.History = "newer", []schema.Entry{{Release: schema.Release{Digest: "newer"}}}
	for name, c := range map[string]struct {
		head schema.Head
		echo schema.Echo
		want string
	}{
		"current":              {on("new"), runs("new"), ""},
		"left":                 {on("new"), schema.Echo{Level: schema.Left, Running: "old"}, ""},
		"never released":       {schema.Head{}, schema.Echo{Level: schema.Unavailable}, ""},
		"the env's value":      {on("new"), runs("shadowed"), "web:older_value"},
		"silent for years":     {on("new"), schema.Echo{Running: "old", Level: schema.Reloaded, Gone: time.Unix(1, 0)}, "web:older_value"},
		"not reloaded":         {on("new"), schema.Echo{Digest: "new", Running: "new", Level: schema.Written}, "web:unconfirmed"},
		"lost bundle":          {on("new"), runs("lost"), "web:unknown"},
		"lost head":            {schema.Head{}, runs("old"), "web:older_value"},
		"lost echo":            {awaited, runs("new"), "other:unknown"},
		"lost state":           {on("new"), schema.Echo{Level: schema.Unavailable}, "web:unknown"},
		"about to go back":     {on("old"), runs("new"), ":older_value"},
		"a checkout behind":    {ahead, runs("new"), ":older_value"},
		"retired, but running": {retired, runs("old"), "web:older_value"},
	} {
		a := appSecrets{checkout: git, target: schema.Target{Env: "prod", IDC: "bj"}, app: "orders", fetch: fetch}
		a.judge(c.head, map[string]schema.Echo{"web": c.echo})
		var got []string
		for _, o := range a.obstacles {
			got = append(got, o.Host+":"+o.Kind)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
