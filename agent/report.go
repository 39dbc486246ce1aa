package agent

import (
	"strings"
	"unicode"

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

// report echoes o if the last echo says something else, or is too old to count.
func (w *worker) report(o outcome, repeat bool) {
	if o.level == schema.Unavailable && w.link == unheard {
		return // too early to say, and it would make the syncer publish for nothing
	}
	e := schema.Echo{
		App: w.app, Host: w.Host, Serial: w.sent.Serial,
		Digest: o.release.Digest, Level: o.level, Stage: o.stage, Reason: reason(o.err),
		Running: w.record.Running.Digest, Repaired: w.record.Repaired,
	}
	same := e == w.sent
	if w.record.Stack != nil {
		e.Serial = w.record.Stack.Serial
	}
	counts := o.release.Assigned
	if o.level == schema.Unavailable {
		counts = e.Serial // the syncer must learn that publishing again did not help
	}
	if same && w.sent.Serial >= counts && !repeat {
		return
	}
	if e.Digest != w.sent.Digest || e.Reason != w.sent.Reason {
		switch {
		case e.Level == schema.Failed:
			w.log.Error("release failed", "version", o.release.Version, "stage", e.Stage, "reason", e.Reason)
		case w.record.Stack == nil && w.link != down:
			w.log.Info("waiting for the first release")
		case e.Level == schema.Unavailable:
			w.log.Warn("unavailable", "reason", e.Reason)
		}
	}
	w.sent = e
	w.echoes.Send(e)
}

// reason makes one line that a proxy accepts; it drops the stream, with every
// other app's echoes, for one that is too long.
func reason(err error) string {
	if err == nil {
		return ""
	}
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, err.Error())
	return strings.ToValidUTF8(line[:min(len(line), schema.MaxReasonBytes)], "")
}
