package console

import (
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/proxy"
	"github.com/resound/resound/syncer/rollout"
)

type rolloutView struct {
	appView
	// Conditions count the hosts that the search finds.
	Conditions []tally    `json:"conditions"`
	Hosts      []hostView `json:"hosts"`
	paging
}

type hostView struct {
	rollout.HostReport
	// Condition is one of hostConditions.
	Condition string `json:"condition"`
	// AfterMS is how long after the start of the release, rollback or restart
	// the host's echo of it came.
	AfterMS int64 `json:"after_ms,omitempty"`
}

// The most urgent first. A host is waiting until its step comes.
var hostConditions = []string{"failed", "gone", "pending", "drift", "waiting", "confirmed"}

func (c *console) rollout(r *request) (v rolloutView, err error) {
	if v.appView, err = c.app(r); err != nil {
		return v, err
	}
	query, only := r.param("q"), r.param("condition")
	byCondition := map[string][]hostView{}
	c.Syncer.Inspect(v.Target, func(state proxy.State) {
		head, echoes, now := state.Heads[v.App], state.Echoes[v.App], time.Now()
		for _, h := range rollout.Hosts(head, echoes, now) {
			if mentions(query, h.Host, h.Reason, string(h.Version)) {
				host := newHostView(h, head, echoes[h.Host], now)
				byCondition[host.Condition] = append(byCondition[host.Condition], host)
			}
		}
	})
	var hosts []hostView
	v.Conditions = []tally{}
	for _, condition := range hostConditions {
		if found := byCondition[condition]; found != nil {
			if v.Conditions = append(v.Conditions, tally{condition, len(found)}); only == "" || only == condition {
				hosts = append(hosts, found...)
			}
		}
	}
	v.Hosts, v.paging = paginate(r, hosts)
	return v, nil
}

func newHostView(h rollout.HostReport, head schema.Head, e schema.Echo, now time.Time) hostView {
	v := hostView{HostReport: h, Condition: "confirmed"}
	switch state := h.State(); {
	case state == schema.Failure:
		v.Condition = "failed"
	case state == schema.Error:
		v.Condition = "gone"
	case state == schema.Pending:
		v.Condition = "pending"
	case head.Rollout != nil && !e.Confirms(head.Top()):
		v.Condition = "waiting"
	case now.Sub(h.Repaired) < driftShown:
		v.Condition = "drift"
	}
	began := slices.IndexFunc(head.History, func(entry schema.Entry) bool {
		return entry.Digest == e.Digest && (entry.Outcome != "" || entry.Action == schema.ActRestart)
	})
	if began >= 0 && v.Condition != "waiting" {
		v.AfterMS = max(0, h.At.Sub(head.History[began].When).Milliseconds())
	}
	return v
}

type historyView struct {
	appView
	// Entries are newest first.
	Entries []entryView `json:"entries"`
}

type entryView struct {
	schema.Entry
	// Previous is the commit of the release before this one, if it is still listed.
	Previous schema.Commit `json:"previous,omitempty"`
	// Current marks the newest entry of the release that hosts get.
	Current bool `json:"current"`
}

func (c *console) history(r *request) (v historyView, err error) {
	if v.appView, err = c.app(r); err != nil {
		return v, err
	}
	v.Entries = []entryView{}
	c.Syncer.Inspect(v.Target, func(state proxy.State) {
		head := state.Heads[v.App]
		current := slices.IndexFunc(head.History, func(e schema.Entry) bool { return e.Outcome != "" && e.Digest == head.Top().Digest })
		for i, e := range head.History {
			entry := entryView{Entry: e, Current: i == current}
			before := head.History[i+1:]
			// Hosts never stayed on a release that failed.
			if j := slices.IndexFunc(before, func(b schema.Entry) bool {
				return b.Outcome != "" && b.Outcome != schema.Refused && b.Commit != e.Commit
			}); j >= 0 {
				entry.Previous = before[j].Commit
			}
			v.Entries = append(v.Entries, entry)
		}
	})
	return v, nil
}
