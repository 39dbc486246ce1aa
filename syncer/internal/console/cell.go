package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/internal/ledger"
	"github.com/resound/resound/syncer/proxy"
	"github.com/resound/resound/syncer/rollout"
)

// driftShown is how long an edit by hand asks for attention after it was undone.
const driftShown = 24 * time.Hour

// A cell is one app in one target. It has no state where the app does not run.
type cell struct {
	Target      schema.Target `json:"target"`
	State       schema.State  `json:"state,omitempty"`
	Description string        `json:"description,omitempty"`
	// Commit and Version are those of the newest release that hosts get.
	Commit  schema.Commit  `json:"commit,omitempty"`
	Version schema.Version `json:"version,omitempty"`
	// Wanted is the commit of git's release, if hosts do not get that because it
	// waits or has failed.
	Wanted      schema.Commit `json:"wanted,omitempty"`
	Unreachable bool          `json:"unreachable,omitempty"`
	Pin         *schema.Note  `json:"pin,omitempty"`
	Paused      *schema.Note  `json:"paused,omitempty"`
	// Held means that the tip does not render the app, so that there is nothing to retry.
	Held bool `json:"held,omitempty"`
	// Of the Hosts, Confirmed have confirmed that release. Drifted ones were edited
	// by hand of late or, outside a rollout, have other files than they should.
	Hosts     int `json:"hosts"`
	Confirmed int `json:"confirmed"`
	Drifted   int `json:"drifted"`
	// Steps are set during a rollout by steps.
	Steps []rollout.StepReport `json:"steps,omitempty"`
}

// The conditions of a cell, the most urgent first.
var conditions = []string{"failed", "pinned", "unreachable", "error", "paused", "drift", "pending", "confirmed", ""}

// Condition is the most urgent thing to say of c, in a word.
func (c cell) Condition() string {
	switch {
	case c.State == "":
		return ""
	case c.Unreachable:
		return "unreachable"
	case c.State == schema.Failure:
		return "failed"
	case c.Pin != nil:
		return "pinned"
	case c.Paused != nil:
		return "paused"
	case c.State == schema.Success && c.Drifted > 0:
		return "drift"
	case c.State == schema.Success:
		return "confirmed"
	}
	return string(c.State)
}

// About is the commit that the condition speaks of.
func (c cell) About() schema.Commit { return cmp.Or(c.Wanted, c.Commit) }

func (c cell) urgency() int { return slices.Index(conditions, c.Condition()) }

// look shows see the state of a site, which is nil if it is out of reach.
func (c *console) look(site ledger.Site, see func(*proxy.State)) {
	if !c.Syncer.Inspect(site.Target, func(state proxy.State) { see(&state) }) {
		see(nil)
	}
}

func newCell(site ledger.Site, state *proxy.State, app string, now time.Time) cell {
	c := cell{Target: site.Target}
	want := cmp.Or(site.Wants[app], &ledger.Want{})
	inGit := want.Digest != "" || want.Held
	if state == nil {
		if inGit {
			c.State, c.Unreachable, c.Description = schema.Error, true, "IDC unreachable; hosts keep their files"
		}
		return c
	}
	head, echoes := state.Heads[app], state.Echoes[app]
	if !inGit && (head.Serial == 0 || head.Retired && head.Pin == nil) {
		return c
	}
	top := head.Top()
	c.Commit, c.Version, c.Pin, c.Paused = top.Commit, top.Version, head.Pin, head.Paused
	if !want.Held && head.Pin == nil && want.Digest != "" && want.Digest != top.Digest {
		c.Wanted = want.Commit
	}
	switch standing, planned := site.Standings[app]; {
	case want.Held:
		c.State, c.Held, c.Description = schema.Failure, true, "kept, as the latest commit does not render"
	case !planned || inGit && standing.Digest != want.Digest:
		c.State, c.Description = schema.Pending, "publishing"
	default:
		c.State, c.Description = standing.Verdict.State, standing.Verdict.Detail
	}
	for _, h := range rollout.Hosts(head, echoes, now) {
		c.Hosts++
		if echoes[h.Host].Confirms(top) {
			c.Confirmed++
		}
		if head.Rollout == nil && head.Wave == nil && h.Version != "" && !h.InSync || now.Sub(h.Repaired) < driftShown {
			c.Drifted++
		}
	}
	if head.Rollout != nil {
		c.Steps = rollout.Steps(head, echoes, now)
	}
	return c
}
