package renderer_test

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"filippo.io/age"

	"github.com/resound/resound/renderer"
)

// example returns the example repository with its secrets in place.
func example(t *testing.T) fstest.MapFS {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	public, source, fsys := key.Recipient().String(), os.DirFS("../examples/config"), fstest.MapFS{}
	if err := fs.WalkDir(source, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		raw, err := fs.ReadFile(source, name)
		fsys[name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(raw), "age1-replace-me", public))}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(fsys["secrets.txt"].Data)) {
		words := strings.Fields(line)
		text := strings.Replace(sealedFile("1", strings.Split(words[1], ",")...), "sealed_to = [", `sealed_to = ["`+public+`"`, 1)
		for _, env := range []string{"staging", "prod"} {
			fsys["secrets/"+env+"/"+words[0]+".hcl"] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return fsys
}

func TestTheExampleAsPeopleSaveIt(t *testing.T) {
	clean := example(t)
	want := render(t, clean)
	if messages(want) != "" {
		t.Fatal(messages(want))
	}
	for name, save := range map[string]func(string) string{
		"BOM":              func(s string) string { return "\ufeff" + s },
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"no final newline": func(s string) string { return strings.TrimRight(s, "\n") },
		"blank lines":      func(s string) string { return "\n\n" + strings.ReplaceAll(s, "{\n", "{\n\n") + "\n \n" },
		"trailing spaces":  strings.NewReplacer("{\n", "{ \t\n", "\"\n", "\"  \n").Replace,
		"tabs":             strings.NewReplacer("\n  ", "\n\t", " = ", "\t=\t").Replace,
		"other scripts":    func(s string) string { return "# 上海 Malmö שלום 🚀\n" + s },
	} {
		fsys := maps.Clone(clean)
		for file, f := range clean {
			if path.Ext(file) == ".hcl" || strings.HasSuffix(file, ".schema.json") && name != "other scripts" {
				fsys[file] = &fstest.MapFile{Data: []byte(save(string(f.Data)))}
			}
		}
		if got := outcome(render(t, fsys)); got != outcome(want) {
			t.Errorf("%s gives\n%s", name, got)
		}
		changed, diagnostics, err := renderer.Tidy(fsys)
		for file, tidy := range changed {
			fsys[file] = &fstest.MapFile{Data: tidy}
		}
		if again, _, _ := renderer.Tidy(fsys); err != nil || len(diagnostics)+len(again) > 0 || outcome(render(t, fsys)) != outcome(want) {
			t.Errorf("%s, once tidied: %v %v; %d files change again", name, err, diagnostics, len(again))
		}
	}
}

func TestValuesReachEachFormatExactlyOrAreRefusedByKey(t *testing.T) {
	file := func(name, values string) string { return `file "` + name + `" { values = ` + values + ` }` }
	for _, c := range [][3]string{
		{"f.yaml", `{ country = "NO", tls = "off", y = "n", on = 1 }`, "country: \"NO\"\ntls: \"off\"\n\"y\": \"n\"\n\"on\": 1\n"},
		{"f.yaml", `["1e3", "88e7012", "2022:22", "2031-04-09", "0123", "1_000"]`, "- \"1e3\"\n- \"88e7012\"\n- \"2022:22\"\n- \"2031-04-09\"\n- \"0123\"\n- \"1_000\"\n"},
		{"f.toml", `{ ratio = 2.0, workers = 2, n = 9007199254740995, l = [] }`, "ratio = 2.0\nworkers = 2\nn = 9007199254740995\nl = []\n"},
	} {
		if got := content(t, render(t, repo(appA, file(c[0], c[1]))), prodBJ); got != c[2] {
			t.Errorf("%s gives\n%s", c[1], got)
		}
	}
	wantError(t, `:1:32: file "f.toml": key "a"`, appA, file("f.toml", `{ a = null }`))
	wantError(t, `key "a[1]"`, appA, file("f.toml", `{ a = [1, null] }`))
	wantError(t, `key "big"`, appA, file("f.toml", `{ big = 123456789012345678901234567890 }`))
}
