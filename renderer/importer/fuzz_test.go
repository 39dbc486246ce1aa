package importer_test

import (
	"testing"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/importer"
)

// Whatever a file holds, what is imported from it renders.
func FuzzImport(f *testing.F) {
	names := []string{"application.yaml", "a.json", "a.toml", "a.properties", "a.env", "a.ini", "a.conf"}
	for i, seed := range []string{
		"# c\ndb:\n  password: 'hunter22' # c\n  url: mysql://u:hunter22@db/x\n", `{"token": "${A}", "for": [1.0, null]}`,
		"[a]\nb = \"\"\"\nx\n\"\"\"\n", "a=1\na.b=%{x}\n", "API_KEY=\"abcdefgh1\"\n", "[s]\npass = 'x'\n", "requirepass \"hunter22\";\n",
	} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		r, req := newRepo(t), request(names[int(which)%len(names)], content)
		req.Seal = []string{"prod", "staging"}
		plan, err := importer.Import(t.Context(), r.files, req)
		must(t, err)
		for _, w := range plan.Writes {
			r.put(w.Path, string(w.Data))
		}
		result, err := renderer.Render(t.Context(), r.files)
		must(t, err)
		if errs := result.AllDiagnostics().Errors(); len(errs) > 0 || len(result.Apps["a"].Bundles) != 2 {
			t.Error(errs)
		}
	})
}
