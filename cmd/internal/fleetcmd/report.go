package fleetcmd

import (
	"maps"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

type statusReport struct {
	// Latest is the commit that was judged last.
	Latest  *commitReport  `json:"latest,omitempty"`
	Targets []targetReport `json:"targets"`
}

type commitReport struct {
	Commit      schema.Commit `json:"commit"`
	State       schema.State  `json:"state"`
	Description string        `json:"description"`
}

type targetReport struct {
	Target schema.Target `json:"target"`
	Error  string        `json:"error,omitempty"`
	Apps   []appReport   `json:"apps"`
}

type appReport struct {
	App string `json:"app"`
	// Commit and Version are those of the newest release that hosts get.
	Commit  schema.Commit  `json:"commit,omitempty"`
	Version schema.Version `json:"version,omitempty"`
	// Refused is the newer commit that hosts were taken back from.
	Refused     schema.Commit `json:"refused,omitempty"`
	State       schema.State  `json:"state"`
	Description string        `json:"description"`
	Pin         *schema.Note  `json:"pin,omitempty"`
	Paused      *schema.Note  `json:"paused,omitempty"`
	Hosts       []hostReport  `json:"hosts"`
}

type hostReport struct {
	Host  string       `json:"host"`
	Level schema.Level `json:"level"`
	// Version is what the host runs, and Confirmed whether it has confirmed the
	// release that it is meant to run.
	Version   schema.Version `json:"version,omitempty"`
	Confirmed bool           `json:"confirmed"`
	// The three tracked states: a systemd unit is attached to the files, the files
	// are those that the host is meant to have, and the app reports that it uses them.
	Attached bool   `json:"attached"`
	InSync   bool   `json:"in_sync"`
	InUse    bool   `json:"in_use"`
	Unit     string `json:"unit,omitempty"`
	// Gone is since when the host has not been connected.
	Gone     time.Time    `json:"gone,omitzero"`
	Stage    schema.Stage `json:"stage,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Repaired time.Time    `json:"repaired,omitzero"`
	At       time.Time    `json:"at"`
}

func newStatusReport(views []*view, onlyApp string, now time.Time) statusReport {
	r := statusReport{Targets: []targetReport{}}
	var judged time.Time
	for _, v := range verdicts(views, func(schema.Commit) bool { return true }) {
		if v.Judged.After(judged) {
			judged, r.Latest = v.Judged, &commitReport{v.Commit, v.Whole.State, v.Whole.Description}
		}
	}
	for _, v := range views {
		t := targetReport{Target: v.target, Apps: []appReport{}}
		if v.err != nil {
			t.Error = v.err.Error()
		}
		if v.state != nil {
			apps := slices.AppendSeq(slices.Collect(maps.Keys(v.state.Heads)), maps.Keys(v.state.Echoes))
			slices.Sort(apps)
			for _, app := range slices.Compact(apps) {
				if onlyApp == "" || app == onlyApp {
					t.Apps = append(t.Apps, newAppReport(app, v.state.Heads[app], v.state.Echoes[app], now))
				}
			}
		}
		r.Targets = append(r.Targets, t)
	}
	return r
}

func newAppReport(app string, head schema.Head, echoes map[string]schema.Echo, now time.Time) appReport {
	v := rollout.Plan(rollout.Input{App: app, Head: head, Echoes: echoes, Now: now}).Verdict
	r := appReport{App: app, Commit: head.Top().Commit, Version: head.Top().Version, State: v.State, Description: v.Detail, Pin: head.Pin, Paused: head.Paused, Hosts: []hostReport{}}
	if i := slices.IndexFunc(head.History, func(e schema.Entry) bool { return e.Digest == head.Wanted }); i >= 0 && head.Wanted != head.Top().Digest {
		r.Refused = head.History[i].Commit
		r.Description = "commit " + r.Refused.Short() + ": " + r.Description
	}
	versions := map[schema.Digest]schema.Version{}
	for _, e := range head.History {
		versions[e.Digest] = e.Version
	}
	for _, release := range head.Releases() {
		versions[release.Digest] = release.Version
	}
	for _, name := range rollout.Roster(head, echoes, now) {
		e := echoes[name]
		release := head.For(name, e.Running)
		r.Hosts = append(r.Hosts, hostReport{
			Host: name, Level: e.Level, Version: versions[e.Running], Confirmed: e.Confirms(release),
			Attached: e.Unit != "", Unit: e.Unit, Gone: e.Gone,
			InSync: e.Running != "" && e.Running == release.Digest && e.Stage != schema.StageWrite,
			InUse:  e.Level == schema.InUse && e.Digest == release.Digest,
			Stage:  e.Stage, Reason: e.Reason, Repaired: e.Repaired, At: e.At,
		})
	}
	return r
}

func (r statusReport) hasApps() bool {
	return slices.ContainsFunc(r.Targets, func(t targetReport) bool { return len(t.Apps) > 0 })
}
