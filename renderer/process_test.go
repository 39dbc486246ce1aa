package renderer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAllKindsAreOneRelease(t *testing.T) {
	const app = `targets = ["prod"]
env_vars {
  values = { Z = 4, A = secret("e"), GONE = true }
  when "prod" { values = { GONE = unset } }
}
args {
  values = ["--idc=${idc}"]
  when "prod" { values = append([secret("a"), tonumber(host.var.id)]) }
}
remote { values = { ratio = 1.0, token = secret("r") } }
build { values = { "main.v" = "one" } }`
	fsys := repo(appA, app)
	for _, name := range []string{"e", "a", "r"} {
		fsys["secrets/prod/"+name+".hcl"] = repo("f", sealedFile("1", "a"))["f"]
	}
	r := render(t, fsys)
	b, got := bundle(t, r, prodBJ), ""
	for _, v := range b.EnvVars {
		value, _ := v.Value.Join(host{})
		got += v.Name + "=" + string(value) + " "
	}
	for _, text := range append(b.Args, b.Remote) {
		value, _ := text.Join(host{})
		got += strings.Join(strings.Fields(string(value)), "") + " "
	}
	if want := `Z=4 A=<e> --idc=bj <a> <var.id> {"ratio":1.0,"token":"<r>"} `; got != want || len(b.Secrets) != 3 {
		t.Errorf("got %s with %d secrets", got, len(b.Secrets))
	}
	fsys[appA].Data = []byte(strings.Replace(app, "one", "two", 1))
	if was, now := r.Apps["a"], render(t, fsys).Apps["a"]; now.Bundles[prodBJ].Digest != was.Bundles[prodBJ].Digest || now.LDFlags[prodBJ] != "-X 'main.v=two'" {
		t.Errorf("a build value reached the bundle, or is wrong: %s", now.LDFlags[prodBJ])
	}
}

func TestValuesThatAProcessCannotTake(t *testing.T) {
	for text, want := range map[string]string{
		`env_vars { values = { "a-b" = 1 } }`:                 "cannot name an environment variable",
		`env_vars { values = { A = null } }`:                  `the variable "A" must be`,
		`env_vars { values = { A = "\u0000" } }`:              "holds a NUL",
		`args { values = { a = 1 } }`:                         "must be a list",
		`args { values = [format("%131072s", "")] }`:          "128 KiB",
		`remote { values = [1] }`:                             "must be an object",
		`build { values = { "main.a" = secret("s") } }`:       "the compiler never gets",
		`build { values = { "main.a" = host.name } }`:         "the compiler never gets",
		`build { values = { version = 1 } }`:                  "not a Go variable",
		`build { values = { "main.a" = "it's \"so\"" } }`:     "both kinds of quote",
		`remote { values = { a = tonumber(host.name) + 1 } }`: "a host value is known only on the host",
	} {
		wantError(t, want, appA, text)
	}
}

func TestTheGoCommandReadsLDFlags(t *testing.T) {
	r := render(t, repo(appA, `build { values = {
  "main.a" = "two words \\ $HOME"
  "main.b" = "it's\n=上海"
  "main.c" = "'\"x"
  "main.d" = ""
} }`))
	dir := t.TempDir()
	const program = "package main\nvar a, b, c, d = \"?\", \"?\", \"?\", \"?\"\nfunc main() { print(a, \"|\", b, \"|\", c, \"|\", d) }\n"
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o644); err != nil {
		t.Fatal(err)
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "app", "-ldflags", r.Apps["a"].LDFlags[prodBJ], "main.go")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if out, err := exec.CommandContext(t.Context(), filepath.Join(dir, "app")).CombinedOutput(); string(out) != "two words \\ $HOME|it's\n=上海|'\"x|" {
		t.Errorf("got %q, %v", out, err)
	}
}
