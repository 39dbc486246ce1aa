//go:build real

package parse_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/resound/resound/renderer/internal/parse/parsetest"
	"github.com/resound/resound/schema/format"
)

// inSection gives the one shape that f is sure to hold.
func inSection(f format.Format, key string, v *format.Value) *format.Value {
	v = &format.Value{Kind: format.Object, Fields: []format.Field{{Key: key, Value: v}}}
	if f == format.INI {
		return inSection(format.JSON, "section", v)
	}
	return v
}

// knownTraps must all be written, and not refused.
func knownTraps(f format.Format) (trees []*format.Value) {
	texts := strings.Fields(`NO off n y on 1e3 88e7012 2022:22 2031-04-09 0123 1_000 -Xmx25000000 D:\new\tmp k9#z;w a=b #k %(x)s ~`)
	texts = append(texts, "Malmö 上海 🚀", "p$1x #y", "it's two words", "l1\nl2", "e\u0301\u212b", "\"\\$#\n`id`", "")
	if f != format.INI {
		texts = append(texts, " | ", "a\r\nb\n")
	}
	flat := f == format.INI || f == format.Dotenv
	if !flat {
		texts = append(texts, "a\x00b")
		trees = append(trees, inSection(f, "k", &format.Value{Kind: format.List}))
	}
	for _, s := range texts {
		for _, text := range []format.Text{format.Literal([]byte(s)), {parsetest.Secret(s)}} {
			trees = append(trees, inSection(f, "k", &format.Value{Kind: format.String, Text: text}))
		}
		if !flat {
			trees = append(trees, inSection(f, s, &format.Value{Kind: format.Number, Scalar: "1"}))
		}
	}
	for digits := range strings.FieldsSeq("25000000 9007199254740995 2.0 2 0.1") {
		trees = append(trees, inSection(f, "k", &format.Value{Kind: format.Number, Scalar: digits}))
	}
	if !flat && f != format.Properties {
		trees = append(trees, inSection(f, "k", &format.Value{Kind: format.Object}))
	}
	return trees
}

func randomTrees(t *testing.T, f format.Format) (trees []*format.Value) {
	const wanted = 400
	for seed := 0; len(trees) < wanted; seed++ {
		if seed == 20*wanted {
			t.Fatalf("only %d random trees were not refused", len(trees))
		}
		v := parsetest.Tree(f).Example(seed)
		if _, err := parsetest.Write(f, v); err == nil {
			trees = append(trees, v)
		}
	}
	return trees
}

func TestRealReadersAgreeWithWhatIsWritten(t *testing.T) {
	for _, f := range parsetest.Formats {
		t.Run(string(f), func(t *testing.T) {
			trees := append(knownTraps(f), randomTrees(t, f)...)
			var files [][]byte
			for _, v := range trees {
				out, err := parsetest.Write(f, v)
				if err != nil {
					t.Fatal(err)
				}
				files = append(files, out)
			}
			for i, got := range parsetest.Outside(t, f, files) {
				if want := parsetest.Want(f, trees[i]); !reflect.DeepEqual(got, want) {
					t.Errorf("%q\nreads as %q\nwant %q", files[i], got, want)
				}
			}
		})
	}
}
