package e2e_test

import (
	"crypto/tls"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/pkitest"
	"github.com/resound/resound/schema/trust"
)

// An authority is a CA made by `resound pki`.
type authority struct {
	shell shell
	file  string
}

func newAuthority(t testing.TB) *authority {
	s := shell{t: t, dir: t.TempDir()}
	s.resound("pki", "init").exits(0)
	return &authority{s, filepath.Join(s.dir, "pki", "ca.pem")}
}

// issue returns the same files each time for one identity, renewed.
func (a *authority) issue(id trust.Identity) trust.Files {
	args := []string{"pki", "issue", string(id.Role), id.Name}
	if id.Role == trust.Host {
		args = append(args, "--env", id.Target.Env, "--idc", id.Target.IDC)
	}
	if id.Role.Serves() {
		args = append(args, "--address", "127.0.0.1")
	}
	a.shell.resound(args...).exits(0)
	base := filepath.Join(a.shell.dir, "pki", strings.ReplaceAll(id.String(), "/", "-"))
	return trust.Files{CA: a.file, Cert: base + ".pem", Key: base + ".key"}
}

// expired signs what `pki issue` would not.
func (a *authority) expired(id trust.Identity) *tls.Config {
	t := a.shell.t
	ca := trust.Pair{Cert: []byte(readFile(t, a.file)), Key: []byte(readFile(t, filepath.Join(a.shell.dir, "pki", "ca.key")))}
	pair, err := trust.Order{Identity: id, Until: time.Now().Add(-time.Minute)}.Issue(ca)
	testkit.Must(t, err)
	dir := t.TempDir()
	return pkitest.Load(t, trust.Files{
		CA: a.file, Cert: writeFile(t, filepath.Join(dir, "pem"), string(pair.Cert)), Key: writeFile(t, filepath.Join(dir, "key"), string(pair.Key)),
	})
}

func as(role trust.Role, name string) trust.Identity { return trust.Identity{Role: role, Name: name} }

func trustFlags(f trust.Files) []string {
	if f.Insecure {
		return []string{"--insecure"}
	}
	return []string{"--tls-ca", f.CA, "--tls-cert", f.Cert, "--tls-key", f.Key}
}

func trustVariables(f trust.Files) []string {
	if f.Insecure {
		return []string{"RESOUND_INSECURE=true"}
	}
	return []string{"RESOUND_TLS_CA=" + f.CA, "RESOUND_TLS_CERT=" + f.Cert, "RESOUND_TLS_KEY=" + f.Key}
}
