// Package formats_test opens what released versions have stored with today's
// programs. testdata/N holds the samples of format N, which never change;
// docs/compatibility.md lists them.
package formats_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
)

func TestMain(m *testing.M) { proc.Main(m) }

// Both are public on purpose: anyone can open the samples.
const (
	keyPhrase = "This is a public phrase, from which the key of Resound's samples is derived."
	password  = `not "secret" $1`
)

var target = schema.Target{Env: "prod", IDC: "bj"}

// A sample is the folder of one format.
type sample struct {
	*testing.T
	dir string
}

func sampleOf(t *testing.T, format int) sample {
	return sample{t, filepath.Join(proc.Root(), "e2e/formats/testdata", strconv.Itoa(format))}
}

// eachFormat fails for a format that was raised without new samples.
func eachFormat(t *testing.T, test func(s sample)) {
	t.Parallel()
	for format := 1; format <= schema.Format; format++ {
		t.Run(strconv.Itoa(format), func(t *testing.T) { test(sampleOf(t, format)) })
	}
}

func (s sample) path(name string) string { return filepath.Join(s.dir, name) }

func (s sample) read(name string) string { return readFile(s, s.path(name)) }

// config returns a copy of the config repository's last commit.
func (s sample) config() string {
	dir := s.TempDir()
	testkit.Must(s, os.CopyFS(dir, os.DirFS(s.path("config"))))
	return dir
}

// key returns an identity file, and its public key.
func key(t testing.TB) (identity, recipient string) {
	seed := sha256.Sum256([]byte(keyPhrase))
	private := ed25519.NewKeyFromSeed(seed[:])
	block, err := ssh.MarshalPrivateKey(private, "")
	testkit.Must(t, err)
	public, err := ssh.NewPublicKey(private.Public())
	testkit.Must(t, err)
	identity = filepath.Join(t.TempDir(), "key")
	writeFile(t, identity, string(pem.EncodeToMemory(block)))
	return identity, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(content)
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o644))
}

func edit(t testing.TB, path, old, next string) {
	t.Helper()
	text := readFile(t, path)
	if !strings.Contains(text, old) {
		t.Fatalf("%s lacks %q", path, old)
	}
	writeFile(t, path, strings.Replace(text, old, next, 1))
}
