package lang

import (
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/resound/resound/renderer/internal/budget"
	"github.com/resound/resound/renderer/internal/tree"
)

func TestAnAppFaresAlikeWhetherOrNotItsBaseIsOnTheShelf(t *testing.T) {
	fsys := fstest.MapFS{
		FleetFile:         {Data: []byte("env \"prod\" {\nidc \"bj\" {}\n}")},
		"bases/b/app.hcl": {Data: []byte(`file "f.json" { values = { name = app, url = "db.example:3306", n = "${1}" } }`)},
		"apps/a/app.hcl":  {Data: []byte(`extends = ["b"]`)},
	}
	fleet, _ := LoadFleet(&tree.Reader{FS: fsys})
	newPass := func() *Pass {
		return &Pass{FS: fsys, Fleet: fleet, Catalogue: &Catalogue{}, Total: budget.NewTotal(t.Context())}
	}
	warm := newPass()
	first, err := warm.RenderApp("a")
	if _, kept := warm.shelf.find("bases/b/app.hcl"); err != nil || !kept || len(first.Bundles) != 1 {
		t.Fatalf("got %+v, %v; kept: %v", first, err, kept)
	}
	if again, _ := warm.RenderApp("a"); !reflect.DeepEqual(again, first) {
		t.Errorf("got  %+v\nwant %+v", again, first)
	}

	// Wherever the steps run out, the message is the same.
	for steps := range first.Cost.Steps {
		got, want := warm.start("a", steps), newPass().start("a", steps)
		if got.load() != want.load() || !reflect.DeepEqual(got.report, want.report) {
			t.Fatalf("with %d steps: got %v, want %v", steps, got.report, want.report)
		}
	}
}
