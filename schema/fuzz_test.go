package schema_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/resound/resound/schema"
)

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"prod", "*/bj", "prod/bj", "*/*", "prod/bj/1", "../x", "a/../../b", "a\n", "..data/x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		sel, selErr := schema.ParseSelector(text)
		if again, err := schema.ParseSelector(sel.String()); selErr == nil && (err != nil || again != sel) {
			t.Errorf("the selector %s reads back as %s, %v", sel, again, err)
		}
		if target, err := schema.ParseTarget(text); err == nil && (target.String() != text || selErr != nil || !sel.Matches(target)) {
			t.Errorf("the target %s does not select itself", target)
		}
		if (schema.CheckFileName(text) == nil || schema.CheckHost(text) == nil || schema.CheckName("app", text) == nil) && !filepath.IsLocal(text) {
			t.Errorf("the name %q leads out of its folder", text)
		}
	})
}

func FuzzRecords(f *testing.F) {
	release := schema.Release{Digest: sample().Pack().Digest}
	stack := schema.Stack{App: "a", Stable: release, Layers: []schema.Layer{{Release: release, Cutoff: 7}}}
	f.Add(sample().Pack().Bytes)
	f.Add(schema.Encode(schema.Head{Stack: stack, Pin: &schema.Note{Who: "a"}, History: []schema.Entry{{Release: release}}}))
	f.Add(schema.Encode(schema.Echo{App: "a", Host: "h", Level: schema.Written}))
	f.Add(schema.Encode(schema.Verdict{Commit: schema.Commit(strings.Repeat("a", 40))}))
	f.Add([]byte(`{"format":2}`))
	f.Add([]byte(`{"format":1,"record":{"app":"a","host":"h","level":"written","at":"2031-04-09T00:00:00+24:00"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		storesAgain[schema.Bundle](t, data)
		storesAgain[schema.Stack](t, data)
		storesAgain[schema.Head](t, data)
		storesAgain[schema.Echo](t, data)
		storesAgain[schema.Verdict](t, data)
	})
}

// A proxy encodes what it has decoded, and Encode has no error to return.
func storesAgain[R schema.Record](t *testing.T, data []byte) {
	r, err := schema.Decode[R](data)
	if err != nil {
		return
	}
	if again, err := schema.Decode[R](schema.Encode(r)); err != nil || !bytes.Equal(schema.Encode(again), schema.Encode(r)) {
		t.Errorf("%s changes when it is stored again: %v", schema.Encode(r), err)
	}
}
