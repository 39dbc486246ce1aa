package format_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/resound/resound/schema/format"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line still wins
	os.Exit(m.Run())
}

// echo opens a secret to its name, so that a test can choose any value.
type echo struct{}

func (echo) Secret(name string) ([]byte, error) { return []byte(name), nil }
func (echo) Host(key string) ([]byte, error)    { return []byte(key), nil }

func str(s string) *format.Value {
	return &format.Value{Kind: format.String, Text: format.Literal([]byte(s))}
}

func object(key string, v *format.Value) *format.Value {
	return &format.Value{Kind: format.Object, Fields: []format.Field{{Key: key, Value: v}}}
}

func write(f format.Format, v *format.Value) ([]byte, error) {
	text, err := f.Encode(v, 1<<20)
	if err != nil {
		return nil, err
	}
	return text.Join(echo{})
}

var awkward = rapid.OneOf(
	rapid.String(),
	rapid.StringOf(rapid.RuneFrom([]rune("ay:# -\"'\\$\n\r\t\x00\u0085\u2028\ufeff\u0301\u212b🚀?&%"))),
	rapid.SampledFrom([]string{"", "<<", "~", "null", "True", "1e3", "a:", "a: b", "a #b", strings.Repeat("k", 1100)}),
)

// tree draws a value, and what a reader should make of it.
func tree(t *rapid.T, depth int) (*format.Value, any) {
	switch kind := rapid.IntRange(0, 3+2*min(depth, 1)).Draw(t, "kind"); kind {
	case 0:
		return &format.Value{}, nil
	case 1:
		return &format.Value{Kind: format.Number, Scalar: "2.0"}, 2.0
	case 2:
		s := awkward.Draw(t, "string")
		return str(s), s
	case 3:
		before, secret := awkward.Draw(t, "before"), awkward.Draw(t, "secret")+"!"
		return &format.Value{Kind: format.String, Text: append(str(before).Text, format.Piece{Secret: secret})}, before + secret
	case 4:
		v, want := &format.Value{Kind: format.List}, []any{}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			item, meaning := tree(t, depth-1)
			v.Items, want = append(v.Items, item), append(want, meaning)
		}
		return v, want
	default:
		v, want := &format.Value{Kind: format.Object}, map[string]any{}
		for _, key := range rapid.SliceOfNDistinct(awkward, 0, 3, rapid.ID).Draw(t, "keys") {
			item, meaning := tree(t, depth-1)
			v.Fields, want[key] = append(v.Fields, format.Field{Key: key, Value: item}), meaning
		}
		return v, want
	}
}

func TestAnyTreeReadsBack(t *testing.T) {
	readers := map[format.Format]func([]byte, any) error{format.YAML: yaml.Unmarshal, format.JSON: json.Unmarshal}
	for f, read := range readers {
		rapid.Check(t, func(t *rapid.T) {
			v, want := tree(t, 4)
			out, err := write(f, v)
			if err != nil {
				t.Fatal(err)
			}
			var got any
			if err := read(out, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s\nreads as %#v (%v), want %#v", out, got, err, want)
			}
		})
	}
}

func TestYAMLQuotesWhatAnyVersionWouldRetype(t *testing.T) {
	for s := range strings.FieldsSeq("NO off n y On TRUE Null ~ = << 1e3 88e7012 2022:22 2031-04-09 0123 1_000 0x1f .inf -1 +1") {
		out, err := write(format.YAML, object(s, str(s)))
		if want := `"` + s + `": "` + s + "\"\n"; err != nil || string(out) != want {
			t.Errorf("got %q (%v), want %q", out, err, want)
		}
	}
}

func TestBytesThatAreNotTextAreRefusedUnquoted(t *testing.T) {
	for _, f := range []format.Format{format.YAML, format.JSON} {
		_, err := write(f, object("db", &format.Value{Kind: format.String, Text: format.Text{{Secret: "hunter\xff"}}}))
		if err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s, a secret: %v", f, err)
		}
		_, err = write(f, object("db", &format.Value{Kind: format.List, Items: []*format.Value{object("key", str("\xff"))}}))
		if refusal, ok := errors.AsType[*format.Error](err); !ok || refusal.Key != "db[0].key" {
			t.Errorf("%s, a literal: %v", f, err)
		}
	}
}

func TestSharedNodesStopAtTheLimit(t *testing.T) {
	v := str("x")
	for range 60 {
		v = &format.Value{Kind: format.List, Items: []*format.Value{v, v}}
	}
	for _, f := range []format.Format{format.YAML, format.JSON} {
		if _, err := write(f, v); err == nil || !strings.Contains(err.Error(), "larger than") {
			t.Errorf("%s: %v", f, err)
		}
	}
}
