package schema

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Level is how far a host got with a bundle.
type Level string

const (
	// Left means that the host no longer runs the app, and has left its roster.
	Left Level = "left"
	// Unavailable means that the host found no stack for the app, or not the
	// bundle that the stack names. It makes the syncer publish again.
	Unavailable Level = "unavailable"
	// Failed means that the host or the app refused the bundle.
	Failed Level = "failed"
	// Written means that the files were read back from disk.
	Written Level = "written"
	// Reloaded means that the app's hook succeeded after that.
	Reloaded Level = "reloaded"
	// InUse means that the app itself reported this version and good health.
	InUse Level = "in_use"
)

var levels = []Level{Left, Unavailable, Failed, Written, Reloaded, InUse}

// Reaches reports whether l confirms a release that needs the given level.
func (l Level) Reaches(need Level) bool {
	return slices.Index(levels, l) >= max(slices.Index(levels, need), slices.Index(levels, Written))
}

// A Stage is the step at which a host failed. It reads as "STAGE failed".
type Stage string

const (
	// StageOpen is decoding the bundle, opening its secrets and joining its pieces.
	StageOpen Stage = "open"
	// StageWrite is installing the files and reading them back.
	StageWrite Stage = "write"
	// StageCheck is the app's check, before the switch.
	StageCheck Stage = "check"
	// StageReload is the app's hook, after it.
	StageReload Stage = "reload"
	// StageHealth is the app's own word, or a probe of it.
	StageHealth Stage = "health"
)

// An Echo is a host's latest word on one app. The stored echoes are the roster.
type Echo struct {
	App  string `json:"app"`
	Host string `json:"host"`
	// Serial and Lineage are those of the newest stack that the host has applied.
	Serial Serial `json:"serial,omitempty"`
	Lineage
	// Digest is the bundle that the host attempted, and Level how far it got.
	Digest Digest `json:"digest,omitempty"`
	Level  Level  `json:"level"`
	// Running is the bundle whose files are in place.
	Running Digest `json:"running,omitempty"`
	Stage   Stage  `json:"stage,omitempty"`
	// Reason ends up in a commit status. It holds nothing that a secret could
	// have reached.
	Reason string `json:"reason,omitempty"`
	// Repaired is when the host last undid an edit by hand to these files.
	Repaired time.Time `json:"repaired,omitzero"`
	// Restart is the highest Release.Restart that the host has acted on.
	Restart Serial `json:"restart,omitempty"`
	// Unit is the systemd unit that is attached to the files, if there is one.
	Unit string `json:"unit,omitempty"`
	// Mirror means that the host is a resound-kube.
	Mirror bool `json:"mirror,omitempty"`
	// Ceiling, if set, is the highest level that the host has a way to prove for
	// this release. No more is asked of it, and descriptions name the lower level.
	Ceiling Level `json:"ceiling,omitempty"`

	// The proxy sets the rest. At is when the echo came, and Via through which
	// proxy. Gone is when the host was found to be connected no more.
	At   time.Time `json:"at,omitzero"`
	Via  string    `json:"via,omitempty"`
	Gone time.Time `json:"gone,omitzero"`
}

// Answers reports whether e is about r. An older echo of the same bundle may be
// from before the host left it.
func (e Echo) Answers(r Release) bool {
	return e.Digest == r.Digest && e.Serial >= r.Assigned && e.Restart >= r.Restart
}

// Confirms reports whether e got as far with r as r needs, or as its host can.
func (e Echo) Confirms(r Release) bool {
	return e.Answers(r) && (e.Level.Reaches(r.Confirm) || e.Ceiling != "" && e.Level.Reaches(e.Ceiling))
}

// Validate checks what becomes part of a key or a status.
func (e Echo) Validate() error {
	if !slices.Contains(levels, e.Level) {
		return fmt.Errorf("unknown level %.40q", e.Level)
	}
	// The next head must exceed it, and JSON readers are exact only up to here.
	if highest := max(e.Serial, e.Base, e.PinSerial); highest > 1<<53 {
		return fmt.Errorf("serial %d is out of range", highest)
	}
	if len(e.Reason) > MaxReasonBytes {
		return fmt.Errorf("the reason is longer than %d bytes", MaxReasonBytes)
	}
	return cmp.Or(CheckName("app", e.App), CheckInstance(e.Host))
}
