package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/resound/resound/cmd/internal/cli"
)

func TestMain(m *testing.M) {
	mains := map[string]func(){}
	for name, program := range programs {
		mains[name] = func() { os.Exit(cli.Main(program())) }
	}
	testscript.Main(m, mains)
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// Under -race, each command would otherwise wait a second before it exits.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}
