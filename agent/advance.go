package agent

import (
	"cmp"

	"github.com/resound/resound/agent/internal/cache"
	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/schema"
)

// changes is how a release differs from the files in place.
type changes struct {
	// local covers files, variables and arguments.
	local, remote bool
	// told means that the app has taken these files, though the record was lost.
	told bool
}

// advance returns the record that holds once r's files are in place: what the
// app is owed, how far it has got, and what to go back to. It does no I/O.
func advance(rec cache.Record, r schema.Release, spec schema.Bundle, c changes) cache.Record {
	old := rec.Running
	rec.Running, rec.Level = r, cmp.Or(rec.Level, schema.Written)
	switch {
	case old.Digest == "":
		// A host that is new to the app has nothing to restart.
		rec.Restart = max(rec.Restart, r.Restart)
		rec.Unseen, rec.Restarted, rec.Level, rec.Owed = true, rec.Restart, schema.Written, nil
		if c.told {
			rec.Level = schema.Reloaded
		}
	case old.Digest != r.Digest && (rec.Proven || rec.Previous.Digest == ""):
		rec.Previous, rec.PreviousLevel = old, rec.Level
	case rec.Previous.Digest == r.Digest:
		rec.Previous = schema.Release{}
	}

	// A hook that has never run must, or the release could not be confirmed.
	due := (old.Digest != r.Digest || r.Assigned > old.Assigned) && !rec.Level.Reaches(schema.Reloaded)
	switch {
	case c.local:
		rec.Level, rec.Alias, due = schema.Written, "", true
	case c.remote && spec.Needs() == schema.InUse:
		rec.Level, rec.Alias = below(rec.Level, spec), ""
	case old.Version != r.Version:
		rec.Alias = cmp.Or(rec.Alias, old.Version)
	}
	rec.Proven = rec.Proven && !due && old.Version == r.Version
	if goingBack := old.Digest == r.Digest && rec.Owed != nil && rec.Owed.Back; due && !goingBack {
		rec.Owed = owe(spec.Reload, rec.Restart > rec.Restarted)
	}
	if r.Restart > rec.Restart {
		rec.Restart, rec.Proven = r.Restart, false
		if rec.Owed = owe(spec.Reload, true); rec.Owed == nil {
			rec.Owed = &cache.Debt{} // the app's watchers restart it
		} else {
			rec.Level = schema.Written
		}
	}
	return rec
}

// owe returns the agent's own part in a reload or a restart, if it has one.
func owe(r *schema.Reload, restart bool) *cache.Debt {
	switch {
	case !hook.Acts(r):
		return nil
	case !restart || hook.Stops(r):
		return &cache.Debt{Reload: *r}
	case r.Unit != "":
		return &cache.Debt{Reload: schema.Reload{Strategy: schema.Restart, Unit: r.Unit, Jitter: r.Jitter, Retries: r.Retries}}
	}
	return nil
}

// below returns level, or as much of it as does not confirm spec. Nothing is
// below written.
func below(level schema.Level, spec schema.Bundle) schema.Level {
	switch {
	case !level.Reaches(spec.Needs()):
		return level
	case spec.Needs() == schema.InUse && spec.Reload != nil:
		return schema.Reloaded
	}
	return schema.Written
}

// unconfirmed returns level without the part that only the app can vouch for.
func unconfirmed(level schema.Level, spec schema.Bundle) schema.Level {
	return below(level, schema.Bundle{Reload: spec.Reload, Confirm: &schema.Confirm{By: schema.InUse}})
}
