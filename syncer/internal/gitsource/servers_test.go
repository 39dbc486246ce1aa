package gitsource

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	sshd "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/gittest"
	"github.com/resound/resound/schema"
)

const password = "s3cret/pass"

type files = map[string]string

// open fills in the folder of the clone, if cfg names none.
func open(t *testing.T, cfg Config) *Source {
	t.Helper()
	if cfg.Clone == "" {
		cfg.Clone = filepath.Join(t.TempDir(), "clone")
	}
	s, err := Open(cfg)
	testkit.Must(t, err)
	return s
}

func fetch(t *testing.T, s *Source, want schema.Commit) {
	t.Helper()
	if got, err := s.Fetch(t.Context()); err != nil || got != want {
		t.Fatalf("fetched %q, %v; want %s", got, err, want)
	}
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	testkit.Must(t, os.WriteFile(name, content, 0o600))
	return name
}

// serveHTTPS puts git http-backend behind TLS and the password.
func serveHTTPS(t *testing.T, repo *gittest.Repo) Config {
	git, err := exec.LookPath("git")
	testkit.Must(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, got, _ := r.BasicAuth(); got != password {
			http.Error(w, "wrong password "+got, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	ca := tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return Config{URL: server.URL + "/.git", CA: ca, Token: token(password + "\n")}
}

func newKey(t *testing.T) (signer ssh.Signer, file string) {
	_, key, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	signer, err = ssh.NewSignerFromKey(key)
	testkit.Must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	testkit.Must(t, err)
	return signer, tempFile(t, pem.EncodeToMemory(block))
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// serveSSH runs git upload-pack for the holder of one key.
func serveSSH(t *testing.T, repo *gittest.Repo) Config {
	hostKey, _ := newKey(t)
	userKey, keyFile := newKey(t)
	server := &sshd.Server{
		HostSigners: []sshd.Signer{hostKey},
		PublicKeyHandler: func(ctx sshd.Context, key sshd.PublicKey) bool {
			return ctx.User() == "git" && sshd.KeysEqual(key, userKey.PublicKey())
		},
		Handler: func(s sshd.Session) {
			cmd := exec.Command("git", "upload-pack", s.Command()[1])
			cmd.Env, cmd.Stdout, cmd.Stderr = gittest.Env(), s, s.Stderr()
			stdin, _ := cmd.StdinPipe()
			go func() {
				_, _ = io.Copy(stdin, s)
				_ = stdin.Close()
			}()
			_ = cmd.Run()
			_ = s.Exit(cmd.ProcessState.ExitCode())
		},
	}
	l := listen(t)
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() { _ = server.Close() })
	addr := l.Addr().String()
	known := tempFile(t, []byte(knownhosts.Line([]string{addr}, hostKey.PublicKey())+"\n"))
	return Config{URL: "ssh://git@" + addr + repo.Dir, SSHKey: keyFile, KnownHosts: known}
}

func token(secret string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return secret, nil }
}
