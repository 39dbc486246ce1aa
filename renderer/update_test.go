package renderer_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/resound/resound/renderer"
)

func sealedFile(version string, allow ...string) string {
	f := renderer.SecretFile{Allow: allow}
	f.Version, f.Ciphertext = version, "-----BEGIN AGE ENCRYPTED FILE-----\nAAAA\n-----END AGE ENCRYPTED FILE-----"
	return string(f.Encode())
}

// outcome is all that a caller can see of r.
func outcome(r *renderer.Result) string {
	out := fmt.Sprintln(r.Fleet != nil, r.Diagnostics)
	for _, name := range slices.Sorted(maps.Keys(r.Apps)) {
		app := r.Apps[name]
		out += fmt.Sprintln(name, app.Policy, app.Held, app.Diagnostics, app.Uses)
		for _, site := range r.Fleet.Sites {
			out += fmt.Sprintln(site, app.Bundles[site.Target].Digest)
		}
	}
	return out
}

func TestUpdateEqualsRender(t *testing.T) {
	uses := func(expr string) string { return `file "f.json" { values = ` + expr + ` }` }
	apps := []string{
		uses("resource.mysql.main"), uses("resource.redis.cache"), uses("resource"), uses("try(resource.mysql.other, 1)"),
		uses(`secret("pw")`), `file "f" { template = "conf/t" }`, `file "f" { source = "conf" }`, `targets = ["prod/sh"]`, "}",
		`extends = ["s"]`, `dir "conf" {}`, uses(`{ mysql = { host = "db.example" } }`), uses(`resource.mysql[app]`),
	}
	resources := []string{
		mysql, "\n" + strings.Replace(mysql, "50", "nope", 1), "}", `resource "mysql" "other" { values = resource.redis.cache }`,
		`resource "redis" "cache" { values = { db = resource.mysql.main, pw = secret("pw") } }`,
		"fallback \"mysql\" {\npaths = [\"mysql\"]\nvalues = { t = 1 }\n}", `fallback "mysql" { values = { t = 2 } }`,
		"fallback \"mysql\" {\npaths = [\"mysql\"]\n", `resource "mysql" "a" { values = { host = "db.example" } }`,
	}
	secrets := []string{sealedFile("1", "a", "b"), sealedFile("2", "a"), "}"}
	choices := map[string][]string{
		"resound.hcl": {fleet, strings.Replace(fleet, "false", "true", 1)}, "apps/a/app.hcl": apps, "apps/b/app.hcl": apps, "bases/s/app.hcl": apps,
		"apps/a/conf/t": {"${resource.mysql.main.port}", "${"}, "apps/a/conf/tt": {""}, "apps/b/conf": {"1", "2"}, "apps/b/.keep": {""},
		"resources/m.hcl": resources, "resources/x/n.hcl": resources, "secrets/prod/pww.hcl": {""},
		"secrets/prod/pw.hcl": secrets, "secrets/prod/bj/pw.hcl": secrets, "secrets/staging/pw.hcl": secrets,
	}
	paths := slices.Sorted(maps.Keys(choices))
	rapid.Check(t, func(t *rapid.T) {
		fsys := repo("apps/a/app.hcl", apps[0], "apps/b/app.hcl", apps[4], "resources/m.hcl", mysql,
			"secrets/prod/pw.hcl", secrets[0], "secrets/staging/pw.hcl", secrets[0])
		last, _ := renderer.Render(t.Context(), fsys)
		for range 10 {
			changed := rapid.SliceOfN(rapid.SampledFrom(paths), 1, 2).Draw(t, "changed")
			for _, path := range changed {
				delete(fsys, path)
				if i := rapid.IntRange(0, len(choices[path])).Draw(t, path); i < len(choices[path]) {
					fsys[path] = &fstest.MapFile{Data: []byte(choices[path][i])}
				}
			}
			before := outcome(last)
			got, err := last.Update(t.Context(), fsys, changed)
			want, _ := renderer.Render(t.Context(), fsys)
			if err != nil || outcome(got) != outcome(want) || outcome(last) != before {
				t.Fatalf("got (%v)\n%swant\n%s", err, outcome(got), outcome(want))
			}
			last = got
		}
	})
}

func TestUpdateRendersOnlyWhatAChangeReaches(t *testing.T) {
	const redis = `resource "redis" "cache" { values = { db = 1 } }`
	for _, c := range []struct{ path, content, rendered string }{
		{"README.md", "", ""},
		{"apps/a/README.md", "", ""},
		{"apps/b/t", "2", "b"},
		{"resources/all.hcl", strings.Replace(mysql, "50", "60", 1) + redis, "a"},
		{"resources/all.hcl", mysql + strings.Replace(redis, "1", "2", 1), "b"},
		{"secrets/prod/sh/pw.hcl", sealedFile("2", "c"), "c"},
		{"resound.hcl", fleet + "\n", "abc"},
	} {
		fsys := repo("resources/all.hcl", mysql+redis, "apps/a/app.hcl", layered,
			"apps/b/app.hcl", `file "f" { template = "t" }`, "apps/b/t", "${resource.redis.cache.db}",
			"apps/c/app.hcl", "targets = [\"prod\"]\nfile \"f\" { content = secret(\"pw\") }", "secrets/prod/pw.hcl", sealedFile("1", "c"))
		old := render(t, fsys)
		fsys[c.path] = &fstest.MapFile{Data: []byte(c.content)}
		next, err := old.Update(t.Context(), fsys, []string{c.path})
		if err != nil || errorMessages(next) != "" {
			t.Fatal(err, messages(next))
		}
		for name, app := range old.Apps {
			if rendered := next.Apps[name] != app; rendered != strings.Contains(c.rendered, name) {
				t.Errorf("%s: app %s rendered again: %v", c.path, name, rendered)
			}
		}
	}
}
