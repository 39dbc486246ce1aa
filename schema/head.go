package schema

import "time"

// A Head is the state of one app in one target: the stack that agents follow,
// and all that the planner must remember.
type Head struct {
	Stack
	// Wanted is the bundle that git last asked for: the top of the stack, unless
	// it was refused.
	Wanted Digest `json:"wanted,omitempty"`
	Policy Policy `json:"policy"`
	// Rollout is nil once the wanted bundle is confirmed or refused.
	Rollout *Rollout `json:"rollout,omitempty"`
	// Wave is nil unless hosts are leaving a draining layer.
	Wave *Wave `json:"wave,omitempty"`
	// Refusals are the digests that are not tried again.
	Refusals []Refusal `json:"refusals,omitempty"`
	// History is newest first.
	History []Entry `json:"history,omitempty"`
}

// A Rollout is the progress of the top release.
type Rollout struct {
	// Hosts, sorted, are all that have been in the roster since the start. One
	// whose echo is lost stays here, and so counts as silent rather than gone.
	Hosts []string `json:"hosts,omitempty"`
	// Step indexes the policy's steps.
	Step int `json:"step,omitempty"`
	// Moved is the last progress on record, when Confirmed hosts had confirmed.
	Moved     time.Time `json:"moved"`
	Confirmed int       `json:"confirmed,omitempty"`
	// Baking is when this step's hosts had confirmed.
	Baking time.Time `json:"baking,omitzero"`
}

// A Wave is one batch of hosts on their way back.
type Wave struct {
	Hosts []string  `json:"hosts"`
	Since time.Time `json:"since"`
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
