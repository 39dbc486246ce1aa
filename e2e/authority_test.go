package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema/trust"
)

// An authority is a CA that lasts for one test.
type authority struct {
	t    testing.TB
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
	file string
}

func newAuthority(t testing.TB) *authority {
	a := &authority{t: t, key: newKey(t)}
	a.cert = &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	a.file = a.sign(a.cert, a.key)
	return a
}

// issue returns a certificate for both ends of a link on loopback.
func (a *authority) issue(name string) trust.Files {
	key := newKey(a.t)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Must(a.t, err)
	return trust.Files{CA: a.file, Key: a.save("PRIVATE KEY", der), Cert: a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, key)}
}

func (a *authority) sign(cert *x509.Certificate, key *ecdsa.PrivateKey) (path string) {
	cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, cert, a.cert, key.Public(), a.key)
	testkit.Must(a.t, err)
	return a.save("CERTIFICATE", der)
}

func (a *authority) save(kind string, der []byte) (path string) {
	return writeFile(a.t, filepath.Join(a.t.TempDir(), "pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	return key
}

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
