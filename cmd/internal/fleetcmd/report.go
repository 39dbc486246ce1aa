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
	Refused     schema.Commit        `json:"refused,omitempty"`
	State       schema.State         `json:"state"`
	Description string               `json:"description"`
	Pin         *schema.Note         `json:"pin,omitempty"`
	Paused      *schema.Note         `json:"paused,omitempty"`
	Hosts       []rollout.HostReport `json:"hosts"`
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
	r := appReport{App: app, Commit: head.Top().Commit, Version: head.Top().Version, State: v.State, Description: v.Detail, Pin: head.Pin, Paused: head.Paused, Hosts: rollout.Hosts(head, echoes, now)}
	if i := slices.IndexFunc(head.History, func(e schema.Entry) bool { return e.Digest == head.Wanted }); i >= 0 && head.Wanted != head.Top().Digest {
		r.Refused = head.History[i].Commit
		r.Description = "commit " + r.Refused.Short() + ": " + r.Description
	}
	return r
}

func (r statusReport) hasApps() bool {
	return slices.ContainsFunc(r.Targets, func(t targetReport) bool { return len(t.Apps) > 0 })
}
