package cli_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/internal/testkit/pkitest"
	"github.com/resound/resound/schema/trust"
)

func TestACertificateIsWarnedOfInTheLastFifthOfItsLifeUntilItIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const life = 20 * time.Hour
		ca, id := pkitest.New(t), trust.Identity{Role: trust.Syncer, Name: "main"}
		files := ca.Issue(id, life)
		log, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		testkit.Must(t, err)
		defer log.Close()
		registry := prometheus.NewRegistry()
		registry.MustRegister(cli.WatchExpiry(t.Context(), slog.New(slog.NewTextHandler(log, nil)), files.Cert, "", files.Cert))
		after := func(d time.Duration, want string, expiry time.Time) {
			t.Helper()
			testkit.Must(t, log.Truncate(0))
			time.Sleep(d)
			synctest.Wait()
			logged, err := os.ReadFile(log.Name())
			testkit.Must(t, err)
			if got := string(logged); !strings.Contains(got, want) || (want != "") != strings.Contains(got, files.Cert) {
				t.Errorf("the log has %q, want %q", got, want)
			}
			families, err := registry.Gather()
			testkit.Must(t, err)
			if got := families[0].GetMetric(); len(got) != 1 || int64(got[0].GetGauge().GetValue()) != expiry.Unix() {
				t.Errorf("the metric is %v, want %d", got, expiry.Unix())
			}
		}
		expiry := time.Now().Add(life)
		after(15*time.Hour, "", expiry)
		after(2*time.Hour, "expires soon", expiry)
		after(4*time.Hour, "has expired", expiry)
		ca.Renew(files, id, 2*time.Hour)
		after(time.Hour, "", time.Now().Add(2*time.Hour))
	})
}
