package renderer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/resound/resound/renderer"
)

func layeredRepo() fstest.MapFS {
	return repo("resources/m.hcl", mysql, "resources/f.hcl", fallback, "secrets/prod/pw.hcl", sealedFile("v1", "a"),
		"bases/web/app.hcl", `locals { heap = 100 }
env_vars { values = { HEAP = "${local.heap}m" } }
file "f.json" { values = { db = resource.mysql.main, level = "debug" } }`,
		"apps/a/t", "%{ if resource.mysql.main.pool > 55 }large%{ else }small%{ endif }",
		appA, `extends = ["web"]
targets = ["prod"]
file "f.json" {
  values = { dsn = upper("x://${resource.mysql.main.host}"), pw = secret("pw") }
  when "prod" { values = { level = "info" } }
}
file "t" { template = "t" }`)
}

func explain(t *testing.T, fsys fstest.MapFS) []renderer.Setting {
	t.Helper()
	settings, diagnostics, err := render(t, fsys).Explain(t.Context(), fsys, "a", prodBJ)
	if err != nil || len(diagnostics) > 0 {
		t.Fatal(err, diagnostics)
	}
	return settings
}

func TestExplainNamesTheLayerOfEachValue(t *testing.T) {
	const want = `f.json db.host "any" resources/m.hcl:2 resource mysql.main [base web] 0
f.json db.port 3306 resources/m.hcl:2 resource mysql.main [base web] 0
f.json db.pool 50 resources/m.hcl:3 resource mysql.main prod [base web] 0
f.json db.wait.read 3 resources/f.hcl:3 fallback mysql [base web resource mysql.main] 0
f.json db.wait.write 4 resources/f.hcl:3 fallback mysql [base web resource mysql.main] 0
f.json level "info" apps/a/app.hcl:5 app a prod [] 1
f.json dsn "X://ANY" apps/a/app.hcl:4 app a [resource mysql.main] 0
f.json pw "<sealed pw v1>" apps/a/app.hcl:4 app a [] 0
t small apps/a/t:1 app a [resource mysql.main] 0
HEAP "100m" bases/web/app.hcl:2 base web [] 0
`
	var got strings.Builder
	for _, s := range explain(t, layeredRepo()) {
		row := fmt.Sprintf("%s %s %s %s:%d %s %s %v %d", s.File, s.Key, s.Value, s.Source, s.Line, s.Layer.Origin, s.Layer.When, s.Through, len(s.Overrides))
		fmt.Fprintln(&got, strings.Join(strings.Fields(row), " "))
	}
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}

func TestCausesNameWhatWasEdited(t *testing.T) {
	before := explain(t, layeredRepo())
	for _, c := range [][4]string{
		{"resources/m.hcl", `"any"`, `"other"`, "[resource mysql.main]"},
		{"resources/m.hcl", "50", "60", "[resource mysql.main]"},
		{"resources/f.hcl", "read = 3", "read = 9, more = 1", "[fallback mysql]"},
		{"bases/web/app.hcl", "100", "200", "[base web]"},
		{"bases/web/app.hcl", "debug", "hidden by the app", "[]"},
		{appA, "x://", "y://", "[app a]"},
		{appA, `level = "info"`, "", "[app a]"},
		{appA, "targets", "locals { heap = 5 }\ntargets", "[app a]"},
	} {
		fsys := layeredRepo()
		fsys[c[0]].Data = []byte(strings.Replace(string(fsys[c[0]].Data), c[1], c[2], 1))
		if got := fmt.Sprint(renderer.Causes(before, explain(t, fsys))); got != c[3] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestALongLoopCanBeExplained(t *testing.T) {
	fsys := withValue(`flatten([for a in range(50) : [for b in range(100) : "${a}.${b}.${resource.mysql.main.host}"]])`)
	fsys["resources/m.hcl"] = &fstest.MapFile{Data: []byte(mysql)}
	if settings := explain(t, fsys); len(settings) != 5000 {
		t.Errorf("got %d settings", len(settings))
	}
}

func TestAnAppListsWhatItUses(t *testing.T) {
	uses := render(t, layeredRepo()).Apps["a"].Uses
	if !slices.Equal(uses.Resources["mysql.main"], uses.Secrets["secrets/prod/pw.hcl"]) || fmt.Sprint(uses.Resources, uses.Bases) != "map[mysql.main:[prod/bj prod/sh]] [web]" {
		t.Errorf("got %+v", uses)
	}
}
