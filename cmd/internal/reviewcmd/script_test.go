package reviewcmd_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/reviewcmd"
	"github.com/resound/resound/internal/testkit/gittest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"resound": func() { os.Exit(cli.Main(cli.Resound(reviewcmd.Commands()...))) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, slices.DeleteFunc(gittest.Env(), func(v string) bool { return !strings.HasPrefix(v, "GIT_") })...)
		return nil
	}})
}
