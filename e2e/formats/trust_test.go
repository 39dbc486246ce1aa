package formats_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema/audit"
	"github.com/resound/resound/schema/trust"
)

// The sample has no keys, so no program can show these certificates.
func TestCertificatesKeepTheirRolesAndEtcdUsers(t *testing.T) {
	eachFormat(t, func(s sample) {
		for file, want := range map[string]trust.Identity{
			"proxy-bj":           {Role: trust.Proxy, Name: "bj"},
			"etcd-bj":            {Role: trust.Etcd, Name: "bj"},
			"etcd-admin-ops":     {Role: trust.Admin, Name: "ops"},
			"syncer-main":        {Role: trust.Syncer, Name: "main"},
			"operator-on-call":   {Role: trust.Operator, Name: "on-call"},
			"viewer-board":       {Role: trust.Viewer, Name: "board"},
			"host-prod-bj-web-1": {Role: trust.Host, Name: "web-1", Target: target},
		} {
			block, _ := pem.Decode([]byte(s.read("pki/" + file + ".pem")))
			cert, err := x509.ParseCertificate(block.Bytes)
			testkit.Must(s, err)
			if got, err := trust.IdentityOf(cert); got != want || got.CommonName() != cert.Subject.CommonName {
				s.Errorf("%s, issued to %s, is taken for %v (%s): %v", file, cert.Subject.CommonName, got, got.CommonName(), err)
			}
		}
	})
}

// Other people's tools read the log, so a line of today has the old fields.
func TestTheAuditLogKeepsItsLinesAndItsFields(t *testing.T) {
	eachFormat(t, func(s sample) {
		d, _ := idcWith(s, nil)
		state := s.unpack("proxy")
		old := readFile(s, filepath.Join(state, "audit.log"))
		var events []string
		for line := range strings.Lines(old) {
			var e audit.Event
			decoder := json.NewDecoder(strings.NewReader(line))
			decoder.DisallowUnknownFields()
			testkit.Must(s, decoder.Decode(&e))
			events = append(events, strings.Join([]string{e.Event, e.Who, e.Target, e.App, e.Reason}, " "))
		}
		for _, want := range []string{"publish syncer/main prod/bj orders ", "rollback operator/on-call prod/bj pinned pool exhausted"} {
			if !slices.Contains(events, want) {
				s.Errorf("%q is not among %q", want, events)
			}
		}

		d.startProxy(state, "--etcd", d.etcd)
		d.await("unpin pinned --target prod", 0)
		if added, kept := strings.CutPrefix(readFile(s, filepath.Join(state, "audit.log")), old); !kept || !strings.Contains(added, `"event":"unpin"`) {
			s.Errorf("the log went on with %s", added)
		}
	})
}
