//go:build real

package importer_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/resound/resound/renderer/importer"
	"github.com/resound/resound/renderer/internal/parse/parsetest"
	"github.com/resound/resound/schema/format"
)

// importCorpus returns each file of the corpus before and after, by format.
func importCorpus(t *testing.T, seal []string) (names map[format.Format][]string, pairs map[format.Format][][]byte) {
	dir := os.Getenv("RESOUND_CORPUS")
	entries, err := os.ReadDir(dir)
	must(t, err)
	names, pairs = map[format.Format][]string{}, map[format.Format][][]byte{}
	for _, e := range entries {
		before, err := os.ReadFile(filepath.Join(dir, e.Name()))
		must(t, err)
		r, req, f := newRepo(t), request(e.Name(), string(before)), format.ByExtension(e.Name())
		req.Seal = seal
		o := r.apply(req).Files[0]
		after := r.rendered("prod")[e.Name()]
		switch {
		case o.Form == importer.Values:
			names[f], pairs[f] = append(names[f], e.Name()), append(pairs[f], before, after)
		case !bytes.Equal(before, after):
			t.Errorf("%s is kept as %s, but has changed", e.Name(), o.Form)
		case f != format.Plain && f != format.INI && f != format.Dotenv:
			t.Errorf("%s is not values: %s", e.Name(), o.Reason)
		}
	}
	return names, pairs
}

func TestCorpusImportsToTheSameMeaning(t *testing.T) {
	for _, seal := range [][]string{nil, {"prod"}} {
		names, pairs := importCorpus(t, seal)
		if len(names) == 0 {
			t.Fatal("no file of RESOUND_CORPUS became values")
		}
		for f := range names {
			meanings := parsetest.Outside(t, f, pairs[f])
			for i, name := range names[f] {
				before, after := meanings[2*i], meanings[2*i+1]
				if refusal, _ := before.(string); strings.HasPrefix(refusal, "error:") {
					t.Errorf("%s cannot be judged: %s", name, refusal)
				} else if !reflect.DeepEqual(before, after) {
					t.Errorf("%s meant %q\nand now means %q", name, before, after)
				}
			}
		}
	}
}
