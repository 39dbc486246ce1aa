package fleetcmd

import (
	"cmp"
	"maps"
	"slices"
	"strings"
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
	Commit      schema.Commit  `json:"commit,omitempty"`
	Version     schema.Version `json:"version,omitempty"`
	State       schema.State   `json:"state"`
	Description string         `json:"description"`
	Hosts       []hostReport   `json:"hosts"`
}

type hostReport struct {
	Host  string       `json:"host"`
	Level schema.Level `json:"level"`
	// Version is what the host runs, and Confirmed whether it has confirmed the
	// release that it is meant to run.
	Version   schema.Version `json:"version,omitempty"`
	Confirmed bool           `json:"confirmed"`
	Stage     schema.Stage   `json:"stage,omitempty"`
	Reason    string         `json:"reason,omitempty"`
	Repaired  time.Time      `json:"repaired,omitzero"`
	At        time.Time      `json:"at"`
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
	r := appReport{App: app, Commit: head.Top().Commit, Version: head.Top().Version, State: v.State, Description: v.Detail, Hosts: []hostReport{}}
	versions := map[schema.Digest]schema.Version{}
	for _, e := range head.History {
		versions[e.Digest] = e.Version
	}
	for _, release := range head.Releases() {
		versions[release.Digest] = release.Version
	}
	for _, name := range slices.Sorted(maps.Keys(echoes)) {
		e := echoes[name]
		r.Hosts = append(r.Hosts, hostReport{
			Host: name, Level: e.Level, Version: versions[e.Running], Confirmed: e.Confirms(head.For(name, e.Running)),
			Stage: e.Stage, Reason: e.Reason, Repaired: e.Repaired, At: e.At,
		})
	}
	return r
}

func (r statusReport) hasApps() bool {
	return slices.ContainsFunc(r.Targets, func(t targetReport) bool { return len(t.Apps) > 0 })
}

// lines lists the hosts that need attention, or all of them.
func (r statusReport) lines(allHosts bool) []line {
	var apps, hosts table
	apps.add("", "TARGET", "APP", "COMMIT", "VERSION", "STATE", "DESCRIPTION")
	hosts.add("", "TARGET", "APP", "HOST", "VERSION", "LEVEL", "ECHOED", "NOTE")
	for _, t := range r.Targets {
		if t.Error != "" {
			apps.add(schema.Error, t.Target.String(), "-", "-", "-", string(schema.Error), "IDC unreachable")
		}
		for _, a := range t.Apps {
			apps.add(a.State, t.Target.String(), a.App, cmp.Or(a.Commit.Short(), "-"), cmp.Or(string(a.Version), "-"), string(a.State), a.Description)
			for _, h := range a.Hosts {
				if state, note := h.note(); allHosts || note != "" {
					hosts.add(state, t.Target.String(), a.App, h.Host, cmp.Or(string(h.Version), "-"),
						strings.ReplaceAll(string(h.Level), "_", " "), h.At.Local().Format(time.DateTime), note)
				}
			}
		}
	}
	var lines []line
	if c := r.Latest; c != nil {
		var latest table
		latest.add(c.State, "Latest commit "+c.Commit.Short()+": "+string(c.State)+", "+c.Description)
		lines = append(latest.lines(), line{})
	}
	lines = append(lines, apps.lines()...)
	if len(hosts.rows) > 1 {
		lines = append(append(lines, line{}), hosts.lines()...)
	}
	return lines
}

func (h hostReport) note() (schema.State, string) {
	switch {
	case h.Level == schema.Failed:
		return schema.Failure, string(h.Stage) + " failed: " + h.Reason
	case !h.Confirmed:
		return schema.Pending, cmp.Or(h.Reason, "has not confirmed its release")
	case !h.Repaired.IsZero():
		return schema.Success, "undid an edit by hand at " + h.Repaired.Local().Format(time.DateTime)
	}
	return schema.Success, ""
}
