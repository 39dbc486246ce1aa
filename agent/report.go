package agent

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/resound/resound/agent/internal/echo"
	"github.com/resound/resound/schema"
)

// An outcome is how far one attempt at a release got. Its err ends up in a
// commit status: it quotes no content, and reads the same on every attempt.
type outcome struct {
	release schema.Release
	level   schema.Level
	stage   schema.Stage
	err     error
}

func failure(r schema.Release, stage schema.Stage, err error) *outcome {
	return &outcome{release: r, level: schema.Failed, stage: stage, err: err}
}

// report echoes o if the last echo says something else, or is too old to count.
func (w *worker) report(o outcome, repeat bool) {
	if o.level == schema.Unavailable && w.link == unheard {
		return // too early to say, and it would make the syncer publish for nothing
	}
	e := schema.Echo{
		App: w.app, Host: w.Host, Serial: w.sent.Serial, Lineage: w.sent.Lineage,
		Digest: o.release.Digest, Level: o.level, Stage: o.stage, Reason: reason(o.err),
		Running: w.record.Running.Digest, Repaired: w.record.Repaired, Restart: w.record.Restarted, Unit: w.unit,
	}
	if o.level == schema.Failed {
		e.Restart = max(e.Restart, o.release.Restart) // or the failure would not count
	}
	same := e == w.sent
	if w.record.Stack != nil {
		e.Serial, e.Lineage = w.record.Stack.Serial, w.record.Stack.Lineage
	}
	counts := o.release.Assigned
	if o.level == schema.Unavailable {
		counts = e.Serial // the syncer must learn that publishing again did not help
	}
	if same && w.sent.Serial >= counts && !repeat {
		return
	}
	if e.Digest != w.sent.Digest || e.Reason != w.sent.Reason || e.Level != w.sent.Level {
		w.announce(e, o.release.Version)
	}
	w.sent, w.sentAt = e, time.Now()
	w.echoes.Send(e)
}

func (w *worker) announce(e schema.Echo, version schema.Version) {
	w.metrics.echo.DeletePartialMatch(prometheus.Labels{"app": w.app})
	w.metrics.echo.WithLabelValues(w.app, string(e.Level), string(w.record.Running.Version)).Set(1)
	switch {
	case e.Level == schema.Failed:
		w.metrics.failures.WithLabelValues(w.app, string(e.Stage)).Inc()
		w.log.Error("release failed", "version", version, "stage", e.Stage, "reason", e.Reason)
	case w.record.Stack == nil && w.link != down:
		w.log.Info("waiting for the first release")
	case e.Level == schema.Unavailable:
		w.log.Warn("unavailable", "reason", e.Reason)
	case e.Level == schema.InUse:
		w.log.Info("in use", "version", version)
	case e.Reason != "" && !w.Observe:
		w.log.Info("waiting for the app to start", "reason", e.Reason)
	}
}

func reason(err error) string {
	if err == nil {
		return ""
	}
	return echo.Reason(err.Error())
}
