package schema

import "time"

// A Policy is how an app's releases roll out. Heads carry it, so that a
// rollout goes on without git.
type Policy struct {
	// Confirm is the level of echo that counts.
	Confirm Level `json:"confirm"`
	// Timeout is how long a rollout may go without progress before it is an error.
	Timeout time.Duration `json:"timeout"`
	// MinHosts is how many hosts a target needs for a release to count.
	MinHosts int `json:"min_hosts"`
}

// DefaultPolicy is that of an app whose rollout sets nothing.
func DefaultPolicy() Policy {
	return Policy{Confirm: Written, Timeout: 10 * time.Minute, MinHosts: 1}
}
