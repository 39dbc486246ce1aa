package trust_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/trust"
)

var web1 = trust.Identity{Role: trust.Host, Target: schema.Target{Env: "prod", IDC: "bj"}, Name: "web-1.example"}

// A company's CA is typically an RSA intermediate under a root that is kept offline.
func TestAnExistingIntermediateSigns(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	sign := func(name string, parent *x509.Certificate) *x509.Certificate {
		cert := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
		if parent == nil {
			parent = cert
		}
		der, err := x509.CreateCertificate(rand.Reader, cert, parent, key.Public(), key)
		testkit.Must(t, err)
		cert, err = x509.ParseCertificate(der)
		testkit.Must(t, err)
		return cert
	}
	root := sign("root", nil)
	intermediate := sign("issuing", root)

	pair, err := trust.Order{Identity: web1, Until: time.Now().AddDate(1, 0, 0)}.Issue(trust.Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: intermediate.Raw}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	})
	testkit.Must(t, err)
	issued, err := tls.X509KeyPair(pair.Cert, pair.Key)
	testkit.Must(t, err)
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	options.Roots.AddCert(root)
	options.Intermediates.AppendCertsFromPEM(pair.Cert)
	_, err = issued.Leaf.Verify(options)
	testkit.Must(t, err)
	if id, err := trust.IdentityOf(issued.Leaf); id != web1 || issued.Leaf.NotAfter.After(intermediate.NotAfter) {
		t.Fatalf("it is that of %s (%v), until %s", id, err, issued.Leaf.NotAfter)
	}
}

func TestARequestNamesTheRole(t *testing.T) {
	pair, err := trust.Order{Identity: web1}.Request()
	testkit.Must(t, err)
	block, _ := pem.Decode(pair.Cert)
	request, err := x509.ParseCertificateRequest(block.Bytes)
	testkit.Must(t, err)
	if got := request.URIs[0].String() + " " + request.Subject.CommonName; got != "resound://host/prod/bj/web-1.example resound-host/prod/bj" {
		t.Fatal(got)
	}
}

func TestACertificateNeedsExactlyOneRole(t *testing.T) {
	cert := &x509.Certificate{}
	for range 2 {
		if id, err := trust.IdentityOf(cert); err == nil {
			t.Fatalf("%d roles gave %s", len(cert.URIs), id)
		}
		cert.URIs = append(cert.URIs, web1.URI(), trust.Identity{Role: trust.Operator, Name: "me"}.URI())
	}
}
