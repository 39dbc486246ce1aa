package renderer_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/schema"
)

const layered = `file "f.yaml" {
  when "prod/bj" { values = { trail = append(["env/idc"]), db = { port = null } } }
  when "prod" { values = { trail = append(["env"]), debug = unset, list = [3] } }
  when "*/bj" { values = { trail = append(["idc"]), db = { host = "bj" } } }
  values = {
    trail = ["base"]
    debug = true
    db    = resource.mysql.main
    list  = [1, 2]
    note  = <<-EOT
      one
      two
    EOT
  }
}
`

const mysql = `resource "mysql" "main" {
  values = { host = "any", port = 3306 }
  when "prod" { values = { pool = 50 } }
}
`

func TestLayersApplyInAFixedOrder(t *testing.T) {
	const want = `trail:
  - base
  - idc
  - env
  - env/idc
db:
  host: bj
  port: null
  pool: 50
list:
  - 3
note: |
  one
  two
`
	if got := content(t, render(t, repo("apps/a/app.hcl", layered, "resources/db/mysql.hcl", mysql)), prodBJ); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestFilesAsWindowsSavesThemGiveTheSameBundles(t *testing.T) {
	fsys := repo("apps/a/app.hcl", layered+`file "t" { template = "t.tpl" }`+"\n", "apps/a/t.tpl", "a\n${env}", "resources/mysql.hcl", mysql)
	want := bundle(t, render(t, fsys), prodBJ)
	for _, f := range fsys {
		f.Data = []byte("\ufeff" + strings.ReplaceAll(strings.TrimSuffix(string(f.Data), "\n"), "\n", "\r\n"))
	}
	if got := bundle(t, render(t, fsys), prodBJ); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFileAttributes(t *testing.T) {
	const verbatim = "\ufeffe\u0301 \u212b \x00\xff ${x}\r\n"
	r := render(t, repo("apps/a/conf/prod.bin", verbatim, "apps/a/app.hcl", `file "f" {
  mode  = "0640"
  owner = "www-data"
  when "prod" {
    source = "./conf/${env}.bin"
    path   = "/etc/${app}/f"
    group  = 33
  }
}`))
	f := bundle(t, r, prodBJ).Files[0]
	if got := content(t, r, prodBJ); got != verbatim || f.Mode != 0o640 || f.Owner != "www-data" || f.Group != "33" || f.Path != "/etc/a/f" {
		t.Errorf("got %+v", f)
	}
	if files := bundle(t, r, stagingBJ).Files; len(files) != 0 {
		t.Errorf("a file with content only in prod reached staging: %v", files)
	}
}

func TestAnAppTakesItsRolloutOrTheDefault(t *testing.T) {
	r := render(t, repo("resound.hcl", fleet+"rollout \"default\" { timeout = \"90s\" }\nrollout \"wide\" { min_hosts = 3 }",
		"apps/a/app.hcl", "", "apps/b/app.hcl", `rollout = "wide"`))
	a, b := schema.DefaultPolicy(), schema.DefaultPolicy()
	a.Timeout, b.MinHosts = 90*time.Second, 3
	for name, want := range map[string]schema.Policy{"a": a, "b": b} {
		if got := r.Apps[name].Policy; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAWhenBlockAroundOtherBlocksIsExplained(t *testing.T) {
	wantError(t, "put it inside the block that it changes", appA, "when \"prod\" {\n  file \"f\" { content = 1 }\n}")
}
