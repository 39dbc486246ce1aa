package proxy

import (
	"errors"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/resound/resound/schema"
)

// A Monitor gives the readiness and the Prometheus metrics of the proxy whose
// Config it is in.
type Monitor struct{ server atomic.Pointer[server] }

var (
	etcdUpDesc    = prometheus.NewDesc("resound_proxy_etcd_up", "Whether etcd answers and holds all that this proxy knows.", nil, nil)
	connectedDesc = prometheus.NewDesc("resound_proxy_connected", "Pairs of app and host that echo through this proxy.", nil, nil)
	repairsDesc   = prometheus.NewDesc("resound_proxy_repairs_total", "Records that this proxy put back into etcd.", nil, nil)
	hostsDesc     = prometheus.NewDesc("resound_proxy_echoes", "Pairs of app and host by their last echo; gone if not connected.", []string{"target", "level"}, nil)
	pinsDesc      = prometheus.NewDesc("resound_proxy_pins", "Apps that are pinned, and so do not follow git.", []string{"target"}, nil)
)

// Ready says why the proxy cannot take writes, or nil if it can.
func (m *Monitor) Ready() (err error) {
	s := m.server.Load()
	if s == nil {
		return errors.New("starting")
	}
	s.mirror.read(func(map[schema.Target]State) { err = s.mirror.broken })
	return err
}

// Describe is part of prometheus.Collector.
func (m *Monitor) Describe(descs chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{etcdUpDesc, connectedDesc, repairsDesc, hostsDesc, pinsDesc} {
		descs <- d
	}
}

// Collect is part of prometheus.Collector.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	s := m.server.Load()
	if s == nil {
		return
	}
	metrics := []prometheus.Metric{prometheus.MustNewConstMetric(repairsDesc, prometheus.CounterValue, float64(s.mirror.repairs.Load()))}
	gauge := func(d *prometheus.Desc, n int, labels ...string) {
		metrics = append(metrics, prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(n), labels...))
	}
	up := 0
	if m.Ready() == nil {
		up = 1
	}
	gauge(etcdUpDesc, up)
	s.roster.mu.Lock()
	gauge(connectedDesc, len(s.roster.live))
	s.roster.mu.Unlock()
	s.mirror.read(func(targets map[schema.Target]State) {
		for t, state := range targets {
			pins, levels := state.figures()
			gauge(pinsDesc, pins, t.String())
			for level, n := range levels {
				gauge(hostsDesc, n, t.String(), level)
			}
		}
	})
	for _, metric := range metrics {
		out <- metric
	}
}

func (s State) figures() (pins int, levels map[string]int) {
	for _, h := range s.Heads {
		if h.Pin != nil {
			pins++
		}
	}
	levels = map[string]int{}
	for _, echoes := range s.Echoes {
		for _, e := range echoes {
			if e.Gone.IsZero() {
				levels[string(e.Level)]++
			} else {
				levels["gone"]++
			}
		}
	}
	return pins, levels
}
