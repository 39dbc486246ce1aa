package schema_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

func sample() schema.Bundle {
	return schema.Bundle{
		App: "orders", Target: schema.Target{Env: "prod", IDC: "bj"},
		Files:   []schema.File{{Name: "db.conf", Mode: 0o600, Content: format.Text{{Literal: []byte("password=")}, {Secret: "db"}}}},
		Secrets: []schema.Secret{{Name: "db", Scope: "prod", Version: "v1", Ciphertext: "sealed once", SealedTo: []string{"age1a"}}},
	}
}

// An upgrade that encoded an unchanged bundle differently would reload every app.
func TestTheEncodingOfABundleIsFixed(t *testing.T) {
	const want = `{"format":1,"record":{"app":"orders","target":"prod/bj",` +
		`"files":[{"name":"db.conf","content":[{"literal":"cGFzc3dvcmQ9"},{"secret":"db"}],"mode":384}],` +
		`"secrets":[{"name":"db","scope":"prod","version":"v1","ciphertext":"sealed once","sealed_to":["age1a"]}]}}`
	if got := string(sample().Pack().Bytes); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestAResealKeepsTheVersion(t *testing.T) {
	resealed, rotated := sample(), sample()
	resealed.Secrets[0].Ciphertext, rotated.Secrets[0].Version = "sealed twice", "v2"
	resealed.Secrets[0].SealedTo = []string{"age1b"}
	was := sample().Pack()
	if is := resealed.Pack(); is.Digest == was.Digest || is.Version != was.Version {
		t.Errorf("a reseal turned %s %s into %s %s", was.Digest, was.Version, is.Digest, is.Version)
	}
	if rotated.Pack().Version == was.Version {
		t.Error("a new value kept the version")
	}
}

func TestUnpackRefuses(t *testing.T) {
	p := sample().Pack()
	if _, err := schema.Unpack(p.Bytes[:len(p.Bytes)/2], p.Digest); err == nil {
		t.Error("half a bundle was accepted")
	}
	if _, err := schema.Decode[schema.Bundle]([]byte(`{"format":2,"record":{"files":7}}`)); !errors.Is(err, schema.ErrNewerFormat) {
		t.Errorf("a newer format gave %v", err)
	}
	for name, want := range map[string]string{
		"../etc/passwd": "cannot name a file", "/etc/passwd": "cannot name a file", "a\nb": "cannot name a file",
		"..data/x": "keeps for its own", ".version": "writes", "db.conf": "twice", "db.conf/x": "both a file and the folder",
	} {
		b := sample()
		b.Files = append(b.Files, schema.File{Name: name})
		if _, err := schema.Unpack(b.Pack().Bytes, b.Pack().Digest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("file %q gave %v, want %q", name, err, want)
		}
	}
}

func TestSelectors(t *testing.T) {
	bj := schema.Target{Env: "prod", IDC: "bj"}
	for text, want := range map[string]bool{"prod": true, "*/bj": true, "prod/bj": true, "*": true, "prod/sh": false, "staging": false, "*/sh": false} {
		if sel, err := schema.ParseSelector(text); err != nil || sel.Matches(bj) != want || sel.String() != text {
			t.Errorf("%s: parsed as %s (%v), matches %t", text, sel, err, !want)
		}
	}
	for _, text := range []string{"", "prod/", "/bj", "prod/bj/1", "Prod"} {
		if _, err := schema.ParseSelector(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
