package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/diff"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/ledger"
	"github.com/resound/resound/syncer/proxy"
)

type fleetView struct {
	Tip commitView `json:"tip"`
	// GitDown means that the last fetch failed, so that Tip may be old.
	GitDown bool `json:"git_down"`
	// Errors are those that hold back every app.
	Errors  renderer.Diagnostics `json:"errors,omitempty"`
	Targets []targetView         `json:"targets"`
	// Conditions count the apps that the search finds.
	Conditions []tally  `json:"conditions"`
	Apps       []appRow `json:"apps"`
	paging
}

type targetView struct {
	Target schema.Target `json:"target"`
	Gate   bool          `json:"gate"`
	// Error says why it is out of reach.
	Error string    `json:"error,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

type tally struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

type appRow struct {
	App string `json:"app"`
	// Cells line up with the targets.
	Cells   []cell `json:"cells"`
	urgency int
}

func (c *console) tip() (diff.Side, error) {
	tip := c.Syncer.Tip()
	switch {
	case tip.Result != nil && tip.Commit != "":
		return tip, nil
	case c.Ledger.Figures().Git.Down:
		return tip, problemf(http.StatusServiceUnavailable, "The branch cannot be fetched. The syncer's log says why, and it keeps trying.")
	}
	return tip, problemf(http.StatusServiceUnavailable, "The first commit has yet to be fetched and rendered.")
}

func (c *console) fleet(r *request) (v fleetView, err error) {
	tip, err := c.tip()
	if err != nil {
		return v, err
	}
	sel, err := selector(r)
	if err != nil {
		return v, err
	}
	v = fleetView{Tip: c.describe(tip.Commit), GitDown: c.Ledger.Figures().Git.Down, Targets: []targetView{}, Conditions: []tally{}}
	if tip.Result.Fleet == nil {
		v.Errors = tip.Result.Diagnostics.Errors()
	}
	sites := slices.DeleteFunc(c.Ledger.Sites(), func(s ledger.Site) bool { return !sel.Matches(s.Target) })
	for _, s := range sites {
		v.Targets = append(v.Targets, targetView{s.Target, s.Gate, s.DownWhy, s.DownSince})
		if s.DownSince.IsZero() {
			v.Targets[len(v.Targets)-1].Error = ""
		}
	}
	rows := c.rows(sites, r.param("q"))
	for _, condition := range conditions {
		n := 0
		for _, row := range rows {
			if condition != "" && row.has(condition) {
				n++
			}
		}
		if n > 0 {
			v.Conditions = append(v.Conditions, tally{condition, n})
		}
	}
	if only := r.param("condition"); only != "" {
		rows = slices.DeleteFunc(rows, func(row appRow) bool { return !row.has(only) })
	}
	v.Apps, v.paging = paginate(r, rows)
	return v, nil
}

func (row appRow) has(condition string) bool {
	return slices.ContainsFunc(row.Cells, func(c cell) bool { return c.Condition() == condition })
}

// rows are those that query finds by app, commit or host, the most urgent first.
func (c *console) rows(sites []ledger.Site, query string) []appRow {
	now, byApp, found := time.Now(), map[string][]cell{}, map[string]bool{}
	for i, site := range sites {
		c.look(site, func(state *proxy.State) {
			for _, app := range appsOf(site, state) {
				cl := newCell(site, state, app, now)
				if cl.State == "" {
					continue
				}
				if byApp[app] == nil {
					for _, s := range sites {
						byApp[app] = append(byApp[app], cell{Target: s.Target})
					}
				}
				byApp[app][i] = cl
				found[app] = found[app] || mentions(query, app) || starts(query, cl.Commit) || starts(query, cl.Wanted) ||
					state != nil && state.Echoes[app][query].Host != ""
			}
		})
	}
	var rows []appRow
	for app, cells := range byApp {
		if found[app] {
			worst := slices.MinFunc(cells, func(a, b cell) int { return a.urgency() - b.urgency() })
			rows = append(rows, appRow{app, cells, worst.urgency()})
		}
	}
	slices.SortFunc(rows, func(a, b appRow) int { return cmp.Or(a.urgency-b.urgency, cmp.Compare(a.App, b.App)) })
	return rows
}

// starts reports whether query is enough of the start of a hash to mean it.
func starts(query string, hash schema.Commit) bool {
	return hash != "" && len(query) >= len(hash.Short()) && strings.HasPrefix(string(hash), strings.ToLower(query))
}

func appsOf(site ledger.Site, state *proxy.State) []string {
	apps := slices.Collect(maps.Keys(site.Wants))
	if state != nil {
		for app := range state.Heads {
			if site.Wants[app] == nil {
				apps = append(apps, app)
			}
		}
	}
	return apps
}

// selector reads the parameters env and idc.
func selector(r *request) (schema.Selector, error) {
	sel, err := schema.ParseSelector(cmp.Or(r.param("env"), "*") + "/" + cmp.Or(r.param("idc"), "*"))
	if err != nil {
		return sel, problemf(http.StatusBadRequest, "%v", err)
	}
	return sel, nil
}

// Envs and IDCs are the choices of the filters that selector reads.
func (p page) Envs() []string { return p.names(func(t schema.Target) string { return t.Env }) }
func (p page) IDCs() []string { return p.names(func(t schema.Target) string { return t.IDC }) }

func (p page) names(of func(schema.Target) string) []string {
	names := map[string]bool{}
	for _, s := range p.console.Ledger.Sites() {
		names[of(s.Target)] = true
	}
	return slices.Sorted(maps.Keys(names))
}
