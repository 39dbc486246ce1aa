package parse_test

import (
	"errors"
	"flag"
	"os"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/renderer/internal/parse/parsetest"
	"github.com/resound/resound/schema/format"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line still wins
	os.Exit(m.Run())
}

func TestAnyTreeReadsBackOrIsRefusedByKey(t *testing.T) {
	for _, f := range parsetest.Formats {
		t.Run(string(f), func(t *testing.T) {
			written := 0
			rapid.Check(t, func(t *rapid.T) {
				v := parsetest.Tree(f).Draw(t, "tree")
				out, err := parsetest.Write(f, v)
				if refusal, ok := errors.AsType[*format.Error](err); ok && (refusal.Key != "" || v.Kind != format.Object) {
					return
				} else if err != nil {
					t.Fatalf("refused without a key: %v", err)
				}
				written++
				doc, err := parse.Read(f, out)
				if err != nil {
					t.Fatalf("%s\n%v", out, err)
				}
				// Reading takes a CR for a line end, where a shell keeps it.
				if f == format.Dotenv && parse.Text(out) != string(out) {
					return
				}
				if got, want := parsetest.Of(doc.Root), parsetest.Want(f, v); !reflect.DeepEqual(got, want) {
					t.Fatalf("%s\nreads as %q\nwant %q", out, got, want)
				}
			})
			if written < 10 {
				t.Errorf("only %d trees were not refused", written)
			}
		})
	}
}
