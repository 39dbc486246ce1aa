package renderer_test

import "testing"

const fallback = `fallback "mysql" {
  paths  = ["mysql", "*.mysql"]
  values = { port = 1, wait = { read = 3, write = 4 } }
  when "staging" { values = { port = 2 } }
}
`

func TestAFallbackFillsOnlyWhatWasLeftOut(t *testing.T) {
	const all = `"wait":{"read":3,"write":4}`
	for expr, want := range map[string]string{
		`{ db = resource.mysql.main }`:                          `{"db":{"host":"any","port":3306,"pool":50,` + all + `}}`,
		`{ a = { mysql = { wait = { write = 0 } } } }`:          `{"a":{"mysql":{"wait":{"write":0,"read":3},"port":1}}}`,
		`{ mysql = { port = null } }`:                           `{"mysql":{"port":null,` + all + `}}`,
		`{ mysql = "dsn", a = { b = { mysql = {} } }, c = {} }`: `{"mysql":"dsn","a":{"b":{"mysql":{}}},"c":{}}`,
	} {
		r := render(t, repo(appA, `file "f.json" { values = `+expr+` }`, "resources/m.hcl", mysql, "resources/f.hcl", fallback))
		if got := compact(t, r, prodBJ); got != want {
			t.Errorf("%s gives %s", expr, got)
		}
	}
}

func TestNothingShipsWithoutABrokenFallback(t *testing.T) {
	for _, broken := range []string{fallback + "}", fallback + fallback, "fallback \"mysql\" {\npaths = [\"mysql\"]\nvalues = { a = resource.mysql.main }\n}"} {
		r := render(t, repo("resources/m.hcl", mysql, "resources/f.hcl", broken, appA, `file "f.json" { values = resource.mysql.main }`,
			"apps/b/app.hcl", `file "f.json" { values = { mysql = {} } }`, "apps/c/app.hcl", `file "f.json" { values = { other = {} } }`))
		if len(r.Apps["a"].Bundles) != 0 || len(r.Apps["b"].Bundles) != 0 || len(r.Apps["c"].Bundles) != 3 {
			t.Errorf("%s holds the wrong apps:\n%s", broken, messages(r))
		}
	}
	wantError(t, "not a key path", "resources/f.hcl", `fallback "m" { paths = ["a..b"] }`)
}
