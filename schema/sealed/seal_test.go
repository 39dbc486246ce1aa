package sealed_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
	"github.com/resound/resound/schema/sealed"
)

const value = "hunter2 \"\\$#\r\n\x00e\u0301\n"

type pair struct{ private, public string }

func pairs(t *testing.T) (classic, postQuantum, overSSH pair) {
	var err error
	classic.private, classic.public, err = sealed.GenerateIdentity()
	testkit.Must(t, err)
	hybrid, err := age.GenerateHybridIdentity()
	testkit.Must(t, err)
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	testkit.Must(t, err)
	line, err := ssh.NewPublicKey(public)
	testkit.Must(t, err)
	return classic, pair{hybrid.String(), hybrid.Recipient().String()}, pair{string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(line))}
}

func load(t *testing.T, text string) (*sealed.Keyring, error) {
	path := filepath.Join(t.TempDir(), "key")
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return sealed.LoadIdentities([]string{path})
}

func seal(t *testing.T, scope string, to ...pair) (schema.Secret, error) {
	var recipients []sealed.Recipient
	for _, p := range to {
		r, err := sealed.ParseRecipient(p.public)
		testkit.Must(t, err)
		recipients = append(recipients, r)
	}
	return sealed.Seal(scope, "db", []byte(value), recipients)
}

func refused(t *testing.T, err error, reason, unquoted string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), unquoted) {
		t.Errorf("got %v, want an error with %q and without %q", err, reason, unquoted)
	}
}

func TestEachKindOfKeyOpensFromAnUntidyFile(t *testing.T) {
	classic, postQuantum, overSSH := pairs(t)
	for _, p := range []pair{classic, postQuantum, overSSH} {
		s, err := seal(t, "prod", p)
		testkit.Must(t, err)
		keys, err := load(t, "\ufeff# a comment\r\n\r\n  "+strings.ReplaceAll(p.private+"\n", "\n", " \r\n\t"))
		testkit.Must(t, err)
		if got, err := keys.Open(s); string(got) != value {
			t.Errorf("%.10s opened %q, %v", p.public, got, err)
		}
	}
}

func TestStockAgeFindsTheHeader(t *testing.T) {
	p, _, _ := pairs(t)
	s, err := seal(t, "prod/bj", p)
	testkit.Must(t, err)
	id, err := age.ParseX25519Identity(p.private)
	testkit.Must(t, err)
	r, err := age.Decrypt(armor.NewReader(strings.NewReader(s.Ciphertext)), id)
	testkit.Must(t, err)
	if got, err := io.ReadAll(r); string(got) != "resound:v1 prod/bj db "+s.Version+"\n"+value {
		t.Errorf("the plaintext is %q, %v", got, err)
	}
	if again, err := seal(t, "prod/bj", p); err != nil || again.Version == s.Version {
		t.Errorf("sealing again gave version %s, %v", again.Version, err)
	}
}

func TestOpenRefuses(t *testing.T) {
	p, _, other := pairs(t)
	keys, err := load(t, p.private)
	testkit.Must(t, err)
	for _, c := range []struct {
		spoil  func(*schema.Secret)
		reason string
	}{
		{func(s *schema.Secret) { s.Scope = "staging" }, "not sealed for staging"},
		{func(s *schema.Secret) { s.Name = "other" }, "not sealed for"},
		{func(s *schema.Secret) { s.Version = s.Version[:4] }, "not sealed for"},
		{func(s *schema.Secret) { s.Ciphertext = value }, "damaged"},
		{func(s *schema.Secret) { s.Ciphertext = s.Ciphertext[:len(s.Ciphertext)-60] }, "damaged"},
		{func(s *schema.Secret) { *s, _ = seal(t, "prod", other) }, "none of the --identity keys"},
	} {
		s, err := seal(t, "prod", p)
		testkit.Must(t, err)
		c.spoil(&s)
		_, err = keys.Open(s)
		refused(t, err, c.reason, "hunter2")
	}
	empty, err := sealed.LoadIdentities(nil)
	testkit.Must(t, err)
	_, err = empty.Open(schema.Secret{})
	refused(t, err, "give --identity", "hunter2")
}

func TestBadKeysAreRefusedAndNeverQuoted(t *testing.T) {
	p, postQuantum, _ := pairs(t)
	part := p.private[20:40]
	_, err := load(t, p.private[:60])
	refused(t, err, "not a key file", part)
	_, err = load(t, p.public)
	refused(t, err, "public key", part)
	_, err = sealed.LoadIdentities([]string{p.private})
	refused(t, err, "path of a key file", part)
	_, err = sealed.ParseRecipient(p.private)
	refused(t, err, "private key", part)
	_, err = sealed.ParseRecipient(p.private[3:])
	refused(t, err, "not a public key", part)
	_, err = seal(t, "prod", p, postQuantum)
	refused(t, err, "cannot be mixed", "hunter2")
	_, err = seal(t, "prod")
	refused(t, err, "no recipients", "hunter2")
}

func TestMaterializeTakesOnlyTheTargetsSecrets(t *testing.T) {
	p, _, _ := pairs(t)
	keys, err := load(t, p.private)
	testkit.Must(t, err)
	for scope, allowed := range map[string]bool{"prod": true, "prod/bj": true, "prod/sh": false, "staging": false} {
		s, err := seal(t, scope, p)
		testkit.Must(t, err)
		opened, err := keys.Materialize(schema.Bundle{
			Target: schema.Target{Env: "prod", IDC: "bj"}, Secrets: []schema.Secret{s},
			Files: []schema.File{{Name: "f", Content: format.Text{{Host: "name"}, {Host: "var.rack"}, {Secret: "db"}}}},
		}, sealed.Host{Name: "web-1", Vars: map[string]string{"rack": ":r7:"}})
		if !allowed {
			refused(t, err, "not to prod/bj", "hunter2")
		} else if err != nil || string(opened.Files[0].Content) != "web-1:r7:"+value {
			t.Errorf("%s gave %v, %v", scope, opened, err)
		}
	}
}
