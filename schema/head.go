package schema

import "time"

// A Head is the state of one app in one target: the stack that agents follow,
// and all that the planner must remember.
type Head struct {
	Stack
	Policy Policy `json:"policy"`
	// Rollout is nil once the wanted release is confirmed or has failed.
	Rollout *Rollout `json:"rollout,omitempty"`
	// Refusals are the digests that are not tried again.
	Refusals []Refusal `json:"refusals,omitempty"`
	// History is newest first.
	History []Entry `json:"history,omitempty"`
}

// Top is the newest release in the stack.
func (h Head) Top() Release {
	if n := len(h.Layers); n > 0 {
		return h.Layers[n-1].Release
	}
	return h.Stable
}

// A Rollout is the progress of the top release.
type Rollout struct {
	Started time.Time `json:"started"`
	// Hosts, sorted, are all that have been in the roster since the start. One
	// whose echo is lost stays here, and so counts as silent rather than gone.
	Hosts []string `json:"hosts,omitempty"`
}

// A Refusal remembers a digest that a host refused.
type Refusal struct {
	Digest Digest `json:"digest"`
	Detail string `json:"detail"`
}

// An Entry is one release in a head's history.
type Entry struct {
	Commit  Commit    `json:"commit"`
	Digest  Digest    `json:"digest"`
	Version Version   `json:"version"`
	Who     string    `json:"who"`
	When    time.Time `json:"when"`
	Outcome Outcome   `json:"outcome"`
}

// An Outcome is how a release ended.
type Outcome string

// The outcomes of a release.
const (
	Rolling    Outcome = "rolling"
	Confirmed  Outcome = "confirmed"
	Refused    Outcome = "failed"
	Superseded Outcome = "superseded"
)
