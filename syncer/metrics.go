package syncer

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	fetchedDesc  = prometheus.NewDesc("resound_syncer_last_fetch_timestamp_seconds", "When the last successful fetch began.", nil, nil)
	targetUpDesc = prometheus.NewDesc("resound_syncer_target_up", "Whether a proxy of the target answers.", []string{"target"}, nil)
	appsDesc     = prometheus.NewDesc("resound_syncer_apps", "Apps by how the release that git wants stands.", []string{"target", "state"}, nil)
	commitsDesc  = prometheus.NewDesc("resound_syncer_open_commits", "Commits whose status can still change, or has yet to reach the forge.", []string{"state"}, nil)
)

// Ready says why the syncer is not following the branch, or nil if it is.
func (s *Syncer) Ready() error {
	switch git := s.ledger.Figures().Git; {
	case git.Down:
		return errors.New("the last fetch failed; the log says why")
	case git.Fetched.IsZero():
		return errors.New("the branch has yet to be fetched and rendered")
	}
	return nil
}

// Describe is part of prometheus.Collector.
func (s *Syncer) Describe(descs chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{fetchedDesc, targetUpDesc, appsDesc, commitsDesc} {
		descs <- d
	}
}

// Collect is part of prometheus.Collector.
func (s *Syncer) Collect(out chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, n int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(n), labels...)
	}
	f := s.ledger.Figures()
	gauge(fetchedDesc, max(0, f.Git.Fetched.Unix()))
	for t, target := range f.Targets {
		var up int64
		if target.Up {
			up = 1
		}
		gauge(targetUpDesc, up, t.String())
		for state, n := range target.Apps {
			gauge(appsDesc, n, t.String(), string(state))
		}
	}
	for state, n := range f.Commits {
		gauge(commitsDesc, n, string(state))
	}
}
