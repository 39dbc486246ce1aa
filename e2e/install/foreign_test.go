//go:build linux

package install_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

// Compiling for another system takes minutes, so this only checks the types of our own code.
func TestTheCLITypeChecksOnOtherSystems(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"darwin", "windows"} {
		roots, err := packages.Load(&packages.Config{
			Mode:       packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedModule,
			Dir:        proc.Root(),
			Env:        builder(t, "", "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=0").env,
			BuildFlags: []string{"-buildvcs=false"},
			ParseFile:  parseOthersWithoutBodies,
		}, "./cmd/resound")
		testkit.Must(t, err)
		ours := 0
		for p := range packages.Postorder(roots) {
			if p.Module != nil && p.Module.Main {
				ours++
				for _, err := range p.Errors {
					t.Errorf("%s: %v", system, err)
				}
			}
		}
		if ours < 2 {
			t.Errorf("%s: only %d packages were checked", system, ours)
		}
	}
}

func parseOthersWithoutBodies(files *token.FileSet, name string, src []byte) (*ast.File, error) {
	file, err := parser.ParseFile(files, name, src, parser.SkipObjectResolution)
	if err == nil && !strings.HasPrefix(name, proc.Root()) {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				f.Body = nil
			}
		}
	}
	return file, err
}
