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
	// Pin holds all hosts on the stable release, whatever git wants. Among copies
	// of a head, the highest PinSerial decides about it.
	Pin *Note `json:"pin,omitempty"`
	// Paused keeps further hosts from taking any release. Failures still roll back.
	Paused *Note `json:"paused,omitempty"`
	// Refusals are the digests that are not tried again.
	Refusals []Refusal `json:"refusals,omitempty"`
	// History is newest first.
	History []Entry `json:"history,omitempty"`
}

// Kept lists the bundles that must stay in etcd, some more than once.
func (h Head) Kept() []Digest {
	var kept []Digest
	for _, r := range h.Releases() {
		kept = append(kept, r.Digest)
	}
	for _, e := range h.History {
		kept = append(kept, e.Digest)
	}
	return kept
}

// Validate checks what becomes part of a key.
func (h Head) Validate() error {
	for _, e := range h.History {
		if err := e.Digest.Validate(); err != nil {
			return err
		}
	}
	return h.Stack.Validate()
}

// A Note says who did something, and why.
type Note struct {
	Who  string    `json:"who"`
	Why  string    `json:"why,omitempty"`
	When time.Time `json:"when"`
}

// A Rollout is the progress of the top release.
type Rollout struct {
	// Started is when the first of the rollouts that overtook each other began.
	Started time.Time `json:"started"`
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
	// Hosts has each host's own reason, which its echo loses when it goes back.
	// Only the newest refusal keeps them.
	Hosts map[string]string `json:"hosts,omitempty"`
}

// An Entry is one release or operator's action in a head's history.
type Entry struct {
	Action Action `json:"action"`
	Release
	Note
	// Outcome is empty for an action that moves no host.
	Outcome Outcome `json:"outcome,omitempty"`
}

// An Action is what changed a head.
type Action string

// Shipped is git's action, and the others are operators'.
const (
	Shipped     Action = "release"
	ActRollback Action = "rollback"
	ActUnpin    Action = "unpin"
	ActRetry    Action = "retry"
	ActRestart  Action = "restart"
	ActPause    Action = "pause"
	ActResume   Action = "resume"
	// ActAdvance takes a restart's next step when no syncer does. It is not recorded.
	ActAdvance Action = "advance"
)

// An Outcome is how a release ended.
type Outcome string

// The outcomes of a release.
const (
	Rolling    Outcome = "rolling"
	Confirmed  Outcome = "confirmed"
	Refused    Outcome = "failed"
	Superseded Outcome = "superseded"
	// Proven is a release that most hosts had confirmed, and none refused, when a
	// newer one overtook it, and RolledBack one that an operator took hosts off.
	Proven     Outcome = "proven"
	RolledBack Outcome = "rolled back"
	Pinned     Outcome = "pinned"
)
