package renderer_test

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestAnHCLFileThatNothingReadsIsPointedOut(t *testing.T) {
	fsys := repo(appA, `file "consul.hcl" { source = "consul.hcl" }`, "apps/a/consul.hcl", "")
	before := render(t, fsys)
	fsys["apps/a/hooks.hcl"] = &fstest.MapFile{Data: []byte(`reload { unit = "a.service" }`)}
	after, err := before.Update(t.Context(), fsys, []string{"apps/a/hooks.hcl"})
	if err != nil {
		t.Fatal(err)
	}
	if got := messages(after); messages(before) != "" || !strings.HasPrefix(got, "apps/a/hooks.hcl: warning: nothing reads this file") || strings.Count(got, "\n") != 1 {
		t.Errorf("before:\n%safter:\n%s", messages(before), got)
	}
}

func TestAComparisonWithAnUnknownEnvOrIDCIsPointedOut(t *testing.T) {
	r := render(t, repo("resources/r.hcl", `resource "db" "a" { values = { far = "shh" != idc } }`, appA,
		`file "f.json" { values = [resource.db.a, env == "prd", env == "prod", idc == "sh", [for env in ["x"] : env == "x"]] }`))
	const want = `apps/a/app.hcl:1:49: warning: env is never "prd"; did you mean "prod"?
resources/r.hcl:1:38: warning: idc is never "shh"; did you mean "sh"?
`
	if got := messages(r); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestWarningsHoldNothingBack(t *testing.T) {
	fsys := repo("resources/r.hcl", `resource "db" "inner" { values = { host = "db.example", port = 3306 } }
resource "db" "a" { values = { via = resource.db.inner } }
resource "db" "idle" { provided_by = "b" }`,
		"secrets/prod/used.hcl", sealedFile("1", "a"), "secrets/staging/used.hcl", sealedFile("1", "a"),
		"apps/a/t", "first\nserver DB.example:3306;\n", appA, `targets = ["prod"]
file "t" { template = "t" }
file "f.json" {
  values = [resource.db[app], secret("used"), "${1}", "$${1}",
    "mysql://me:pw@db.example/x", "db.example:9104", "old-db.example", "localhost:3306"]
}`)
	r := render(t, fsys)
	want := []string{
		`apps/a/app.hcl:4:50: warning: "${1}" gives just 1; to keep it for the app, as in a regex replacement, write "$${1}"`,
		"apps/a/app.hcl:5:5: warning: resource db.a already holds the address db.example;",
		"apps/a/t:2:1: warning: resource db.a already holds the address db.example:3306;",
		"resources/r.hcl:3:1: warning: no app uses resource db.idle;",
		`resources/r.hcl:3:1: warning: resource db.idle is provided by the unknown app "b"`,
		"secrets/staging/used.hcl: warning: no app receives this secret;",
	}
	got := r.AllDiagnostics()
	if len(got) != len(want) || len(r.Apps["a"].Bundles) != 2 {
		t.Fatalf("got\n%s", messages(r))
	}
	for i, d := range got {
		if !strings.HasPrefix(d.String(), want[i]) {
			t.Errorf("got  %s\nwant %s", d, want[i])
		}
	}
	fsys[appA].Data = []byte("}")
	if got := messages(render(t, fsys)); strings.Contains(got, "no app") {
		t.Errorf("a broken app makes what it uses look unused:\n%s", got)
	}
}
