package renderer_test

import (
	"fmt"
	"slices"
	"testing"
)

func TestBasesLieBeneathTheApp(t *testing.T) {
	r := render(t, repo(
		"bases/root/app.hcl", "targets = [\"prod\"]\n"+`file "a.json" { values = { trail = append(["root"]) } }`,
		"bases/other/app.hcl", `extends = ["root"]`,
		"bases/web/app.hcl", `extends = ["root"]
locals {
  port = 1
  url  = "${app}:${local.port}"
}
file "a.json" {
  values = { url = local.url, who = "base" }
  when "prod/bj" { values = { who = "base in prod/bj", trail = append(["web"]) } }
}
file "b" { source = "x" }
file "gone" { content = "x" }`,
		"bases/web/x", "the base's", "bases/web/y", "only the base's", "apps/a/x", "the app's",
		appA, `extends = ["web", "other"]
locals { port = 2 }
file "a.json" { values = { who = "app", trail = append(["app"]) } }
file "b" { mode = "0640" }
file "c" { source = "x" }
file "d" { source = "y" }
file "gone" { content = unset }`))
	if got := compact(t, r, prodBJ); got != `{"trail":["root","web","app"],"url":"a:2","who":"app"}` {
		t.Errorf("got %s", got)
	}
	var got []string
	for _, f := range bundle(t, r, prodBJ).Files[1:] {
		got = append(got, fmt.Sprintf("%s %o %s", f.Name, f.Mode, f.Content[0].Literal))
	}
	if !slices.Equal(got, []string{"b 640 the base's", "c 644 the app's", "d 644 only the base's"}) {
		t.Errorf("got %q", got)
	}
	if a := r.Apps["a"]; len(a.Bundles) != 2 || !slices.Equal(a.Uses.Bases, []string{"root", "web", "other"}) {
		t.Errorf("%d bundles, over %v", len(a.Bundles), a.Uses.Bases)
	}
}

func TestWrongBasesAndLocals(t *testing.T) {
	const use = "\nfile \"f\" { content = local.a }"
	wantError(t, `did you mean "web"?`, appA, `extends = ["wbe"]`+use, "bases/web/app.hcl", "")
	wantError(t, "cannot name", appA, `extends = ["../apps/b"]`)
	wantError(t, "extends itself", appA, `extends = ["b"]`, "bases/b/app.hcl", `extends = ["c"]`, "bases/c/app.hcl", `extends = ["b"]`)
	wantError(t, "bases/b/x does not exist", appA, `extends = ["b"]`, "apps/a/x", "", "bases/b/app.hcl", `file "f" { source = "x" }`)
	wantError(t, "depends on itself", appA, "locals {\na = local.b\nb = local.a\n}"+use)
	wantError(t, `did you mean "b"?`, appA, "locals { b = 1 }"+use)
	wantError(t, "not set for this target; give it a value outside the when blocks (in staging/bj)", appA, "locals {\nwhen \"prod\" { a = 1 }\n}"+use)
	wantError(t, "division by zero", appA, "locals { a = 1 / 0 }\nfile \"f\" { content = \"${try(local.a, 1)}${local.a}\" }")
}

func TestALocalIsEvaluatedOutsideTheLoopThatAsks(t *testing.T) {
	r := render(t, repo(appA, "locals { l = [for y in [1, 2] : \"${y}${idc}\"] }\n"+`file "f.json" { values = [for x in ["x"] : [local.l, x]] }`))
	if got := compact(t, r, prodBJ); got != `[[["1bj","2bj"],"x"]]` {
		t.Errorf("got %s", got)
	}
}

func TestADirShipsItsFilesByteForByte(t *testing.T) {
	r := render(t, repo("apps/a/c/x/1", "\ufeff${x}\r\n", "apps/a/c/.htaccess", "h", "apps/a/c/.DS_Store", "", "apps/a/c/own", "dir's",
		appA, "dir \"d\" {\nsource = \"c\"\npath = \"/etc/d\"\nmode = \"0640\"\n}\nfile \"d/own\" { content = \"file's\" }"))
	var got []string
	for _, f := range bundle(t, r, prodBJ).Files {
		got = append(got, fmt.Sprintf("%s %s %o %s", f.Name, f.Path, f.Mode, f.Content[0].Literal))
	}
	if !slices.Equal(got, []string{"d/.htaccess /etc/d/.htaccess 640 h", "d/own  644 file's", "d/x/1 /etc/d/x/1 640 \ufeff${x}\r\n"}) {
		t.Errorf("got %q", got)
	}
	wantError(t, "apps/a/d does not exist", appA, `dir "d" {}`)
	wantError(t, "only its own folder", appA, `dir "d" { source = ".." }`)
}
