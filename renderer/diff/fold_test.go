package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/resound/resound/renderer/diff"
)

func TestAResourceThatReaches300AppsIn9TargetsIsTwoDiffs(t *testing.T) {
	resource := func(host string) string {
		return `resource "mysql" "main" { values = { host = "` + host + `.${idc}.${env}.example", port = 3306 } }`
	}
	base := files{"resound.hcl": fleet("dev", "staging", "prod"), "resources/mysql.hcl": resource("old")}
	for n := range 300 {
		use := []string{`db = resource.mysql.main`, `dsn = "${resource.mysql.main.host}/${app}"`}[n%2]
		base[fmt.Sprintf("apps/svc-%03d/app.hcl", n)] = fmt.Sprintf(`file "app.yaml" { values = { %s, own = %d } }`, use, n)
	}
	report := compare(t, base, files{"resources/mysql.hcl": resource("new")})
	comment := report.Markdown(commentLimit, "")
	wantAll(t, comment, "### Changes 300 apps in 9 targets", "`app.yaml`, through resource mysql.main", "and 144 more in all 9 targets",
		"@@ db @@\n db:\n-  host: old.‹idc›.‹env›.example\n+  host: new.‹idc›.‹env›.example\n   port: 3306\n```",
		"+dsn: new.‹idc›.‹env›.example/‹app›\n```", "`svc-299`")
	wantNone(t, comment, "own:", "Not everything fits")
	if len(report.Changes) != 2 || strings.Count(comment, "\n") > 50 {
		t.Errorf("%d diffs in:\n%s", len(report.Changes), comment)
	}
}

func TestAFewDiffsStayExactAndShowOnlySharedContext(t *testing.T) {
	app := func(pool int) string {
		return fmt.Sprintf(`file "a.yaml" { values = { zone = idc, pool = %d, tls = true } }
file "b.yaml" { values = { host = "db%d.${idc}" } }`, pool, pool)
	}
	text := compare(t, files{orders: app(1)}, files{orders: app(2)}).Text(diff.Style{})
	wantAll(t, text, "orders in prod/bj, prod/gz, prod/sh\n@@ line 2 @@\n-pool: 1\n+pool: 2\n tls: true\n", "orders in prod/gz\n-host: db1.gz\n+host: db2.gz\n")
	wantNone(t, text, "zone", "‹", "through")
}

func TestIndirectChangesNameTheirCause(t *testing.T) {
	fallback := func(n int) string {
		return fmt.Sprintf("fallback \"mysql\" {\npaths = [\"mysql\"]\nvalues = { max = %d }\n}", n)
	}
	text := compare(t, files{
		"bases/spring/app.hcl": `env_vars { values = { TZ = "UTC" } }`, "resources/f.hcl": fallback(1),
		orders: "extends = [\"spring\"]\nfile \"a.yaml\" { values = { own = 1, mysql = { port = 1 } } }",
	}, files{
		"bases/spring/app.hcl": `env_vars { values = { TZ = "CET" } }`, "resources/f.hcl": fallback(2),
		orders: "extends = [\"spring\"]\nfile \"a.yaml\" { values = { own = 2, mysql = { port = 1 } } }",
	}).Text(diff.Style{})
	wantAll(t, text, "env_vars, through base spring\n", "a.yaml, directly and through fallback mysql\n")
}

func TestManyScatteredEditsStayApart(t *testing.T) {
	var old, next strings.Builder
	for n := range 2000 {
		fmt.Fprintf(&old, "line %d\n", n)
		fmt.Fprintf(&next, "line %d%s\n", n, map[bool]string{true: "!"}[n%10 == 5])
	}
	report := compare(t, files{orders: `file "a" { source = "a" }`, "apps/orders/a": old.String()}, files{"apps/orders/a": next.String()})
	if n := len(report.Changes[0].Hunks); n != 200 {
		t.Errorf("200 edits make %d hunks", n)
	}
}

func TestWhatDoesNotPrintStillShows(t *testing.T) {
	for next, want := range map[string]string{"a\r\n": `+a\r`, "a": "+a <no line break>", "a\u202e\x1b[2J\n": `+a\u202e\x1b[2J`, "\xff": "+<binary, 1 bytes, SHA-256 "} {
		report := compare(t, files{orders: `file "a" { source = "a" }`, "apps/orders/a": "a\n"}, files{"apps/orders/a": next})
		wantAll(t, report.Text(diff.Style{}), "-a\n"+want)
	}
}
