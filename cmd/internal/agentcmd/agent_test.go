package agentcmd_test

import (
	"os"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/resound/resound/cmd/internal/agentcmd"
	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/etcdtest"
	"github.com/resound/resound/internal/testkit/pkitest"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
	"github.com/resound/resound/schema/trust"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"resound-agent": func() { os.Exit(cli.Main(agentcmd.Root())) }})
}

// The scripts get an etcd in which orders has one file, made of host values.
func TestScripts(t *testing.T) {
	etcd, target := etcdtest.New(t), schema.Target{Env: "prod", IDC: "bj"}
	content := format.Text{{Host: "name"}, {Host: "var.a"}, {Host: "var.b"}, {Literal: []byte("\n")}}
	p := schema.Bundle{App: "orders", Target: target, Files: []schema.File{{Name: "app.conf", Mode: 0o644, Content: content}}}.Pack()
	stack := schema.Stack{App: "orders", Serial: 1, Stable: schema.Release{Digest: p.Digest, Version: p.Version}}
	testkit.Must(t, etcd.Store().PutBundle(t.Context(), target, "orders", p.Bytes))
	testkit.Must(t, etcd.Store().SwapHead(t.Context(), target, 0, schema.Head{Stack: stack}))

	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("RESOUND_ETCD", etcd.URL())
			env.Setenv("RESOUND_PROXY", testkit.FreeAddr(t))
			env.Setenv("NL", "\n")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"certificate": func(ts *testscript.TestScript, _ bool, args []string) {
				id := trust.Identity{Role: trust.Role(args[0]), Name: "web-1"}
				if id.Role == trust.Host {
					id.Target = target
				}
				files := pkitest.New(t).Issue(id, time.Hour)
				ts.Setenv("RESOUND_TLS_CA", files.CA)
				ts.Setenv("RESOUND_TLS_CERT", files.Cert)
				ts.Setenv("RESOUND_TLS_KEY", files.Key)
			},
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				testkit.Eventually(t, func() error { _, err := os.Stat(ts.MkAbs(args[0])); return err })
			},
		},
	})
}
