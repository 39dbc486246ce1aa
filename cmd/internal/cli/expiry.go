package cli

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	lookAtExpiry = time.Hour
	// The notice is shorter for a certificate of under 150 days, which would
	// otherwise be warned of for much of its life.
	expiryNotice = 30 * 24 * time.Hour
)

var expiryMetric = prometheus.NewDesc("resound_certificate_expiry_timestamp_seconds",
	"When the first certificate in this file expires.", []string{"file"}, nil)

// certificates are read anew each time, as they are for each handshake.
type certificates []string

// WatchExpiry warns of the PEM files whose certificates near their end, now and
// until ctx ends, and returns their metric. Empty names are skipped.
func WatchExpiry(ctx context.Context, log *slog.Logger, files ...string) prometheus.Collector {
	c := certificates(slices.Compact(slices.Sorted(slices.Values(files))))
	c.warn(log)
	go func() {
		for {
			select {
			case <-time.After(lookAtExpiry):
				c.warn(log)
			case <-ctx.Done():
				return
			}
		}
	}()
	return c
}

func (c certificates) warn(log *slog.Logger) {
	for _, file := range c {
		switch cert := firstToExpire(file); {
		case cert == nil:
		case time.Now().After(cert.NotAfter):
			log.Error("a certificate has expired; renew it", "file", file, "expiry", cert.NotAfter)
		case time.Until(cert.NotAfter) < min(expiryNotice, cert.NotAfter.Sub(cert.NotBefore)/5):
			log.Warn("a certificate expires soon; renew it", "file", file, "expiry", cert.NotAfter)
		}
	}
}

func (c certificates) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- expiryMetric }

func (c certificates) Collect(metrics chan<- prometheus.Metric) {
	for _, file := range c {
		if cert := firstToExpire(file); cert != nil {
			metrics <- prometheus.MustNewConstMetric(expiryMetric, prometheus.GaugeValue, float64(cert.NotAfter.Unix()), file)
		}
	}
}

// firstToExpire returns nil for a file that has none, as in the middle of a renewal.
func firstToExpire(file string) (first *x509.Certificate) {
	text, _ := os.ReadFile(file) // whoever needs the file reports its faults
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil && (first == nil || cert.NotAfter.Before(first.NotAfter)) {
			first = cert
		}
	}
	return first
}
