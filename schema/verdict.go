package schema

import (
	"slices"
	"time"
)

// A State is that of a commit status, as forges name it.
type State string

const (
	// Pending means rolling out.
	Pending State = "pending"
	// Success means all confirmed, or nothing changed.
	Success State = "success"
	// Failure means that the commit did not render, or a host refused it.
	Failure State = "failure"
	// Error means timed out, no hosts, unreachable or superseded. It turns
	// to Success if the missing echoes arrive.
	Error State = "error"
)

// Context names the status of a whole commit.
const Context = "resound"

// Context names the status of a commit in t.
func (t Target) Context() string { return Context + "/" + t.String() }

// A Status is one line on a commit.
type Status struct {
	Context     string `json:"context"`
	State       State  `json:"state"`
	Description string `json:"description"`
}

// A Verdict is all that is known about one commit. Every IDC holds a whole
// copy, so any one of them answers `wait` and lets a syncer resume.
type Verdict struct {
	Commit Commit `json:"commit"`
	// Base is the commit that it was compared with; empty for the first.
	Base Commit `json:"base,omitempty"`
	// Whole is the status with the context "resound".
	Whole Status `json:"whole"`
	// Targets has a status for each target that the commit changes.
	Targets []Status `json:"targets,omitempty"`
	// Changed lists the apps whose bundles it changes, in each target.
	Changed map[Target][]string `json:"changed,omitempty"`
	// Done means that nothing can change the verdict, and the forge has it.
	Done bool `json:"done,omitempty"`
	// Judged orders commits as the branch's tip moved, force-pushes included.
	Judged time.Time `json:"judged"`
	// Of two copies, the one updated later is right.
	Updated time.Time `json:"updated"`
}

// Validate checks what becomes part of a key.
func (v Verdict) Validate() error { return v.Commit.Validate() }

// Statuses lists the targets' statuses, then the whole's.
func (v Verdict) Statuses() []Status { return append(slices.Clone(v.Targets), v.Whole) }
