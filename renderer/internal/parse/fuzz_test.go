package parse_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/resound/resound/renderer/internal/parse"
	"github.com/resound/resound/renderer/internal/parse/parsetest"
	"github.com/resound/resound/schema/format"
)

func FuzzReaders(f *testing.F) {
	for _, seed := range []string{
		"# c\na: &x {b: [1, 0x1f, .5, 1e3, ~]}\nc:\n  <<: *x\n  d: |\n    text\n---\ne: !!str 1\n",
		`{"a": [1.5e2, null, "\ud83d\ude80"], "a": {}}`,
		"a = 1_000\nb.c = 2031-04-09\n[[d]]\ne = '''x'''\nf = { g = [inf, -1e2] } # c\n",
		"\ufeff! c\r\na\\ b = \\u00e9\\\n  c\nd[0]:e\n",
		"export A=\"x\\n$B\" # c\nB='1\n2'\nC=\n",
		"; c\n[s]\na = 1\n  more\nb: ;\n[s]\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range parsetest.Formats {
			doc, err := parse.Read(kind, data)
			checkErr := parse.Check(string(kind), data)
			switch _, placed := errors.AsType[*parse.Error](err); {
			case err != nil && !placed, err == nil && doc.Root == nil:
				t.Errorf("%s gives neither values nor a reason: %v", kind, err)
			case err == nil && doc.Doubt == nil && checkErr != nil:
				t.Errorf("%s reads without a doubt, yet fails its check: %v", kind, checkErr)
			}
		}
	})
}

func FuzzEscapes(f *testing.F) {
	for _, seed := range []string{"plain", "\"\\$#\n", " a'b ", "NO", "1e3", "e\u0301\u2028🚀", "\xff\x00", "k9#z;w", "${A}%(b)s"} {
		f.Add("key", seed)
		f.Add(seed, "value")
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		object := func(key string, v *format.Value) *format.Value {
			return &format.Value{Kind: format.Object, Fields: []format.Field{{Key: key, Value: v}}}
		}
		for _, kind := range parsetest.Formats {
			for _, text := range []format.Text{format.Literal([]byte(value)), {parsetest.Secret(value)}} {
				v := object(key, &format.Value{Kind: format.String, Text: text})
				if kind == format.INI {
					v = object("section", v)
				}
				out, err := parsetest.Write(kind, v)
				// Reading takes a CR for a line end, where a shell keeps it.
				if err != nil || kind == format.Dotenv && parse.Text(out) != string(out) {
					continue
				}
				if doc, err := parse.Read(kind, out); err != nil {
					t.Errorf("%s: %q does not read: %v", kind, out, err)
				} else if got, want := parsetest.Of(doc.Root), parsetest.Want(kind, v); !reflect.DeepEqual(got, want) {
					t.Errorf("%s: %q reads as %q, want %q", kind, out, got, want)
				}
			}
		}
	})
}
