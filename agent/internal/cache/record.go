package cache

import (
	"errors"
	"time"

	"github.com/resound/resound/schema"
)

// A Record is what an agent must remember about an app across restarts. It is
// saved before the files change, so a restart finds either the release that is
// in place or the one to finish.
type Record struct {
	// Stack has the highest serial seen, which no later stack may fall below.
	Stack *schema.Stack `json:"stack,omitempty"`
	// Running is the release whose files are in place, or about to be.
	Running  schema.Release `json:"running,omitzero"`
	Repaired time.Time      `json:"repaired,omitzero"`

	// Level is how far the app has got with Running, and Proven whether that was
	// once all that Running asks for, good health included.
	Level  schema.Level `json:"level,omitempty"`
	Proven bool         `json:"proven,omitempty"`
	// Alias is an older version with the same content, which version_url may
	// still show because nothing told the app otherwise.
	Alias schema.Version `json:"alias,omitempty"`
	// Unseen is set while the app has yet to be found running. Until then its
	// absence is no fault of a release.
	Unseen bool  `json:"unseen,omitempty"`
	Owed   *Debt `json:"owed,omitempty"`

	// Previous comes back if Running fails. It is dropped once Running is proven
	// and stable.
	Previous      schema.Release `json:"previous,omitzero"`
	PreviousLevel schema.Level   `json:"previous_level,omitempty"`
	Refusals      []Refusal      `json:"refusals,omitempty"`

	// Restart is the last restart that the host began, and Restarted the last
	// whose result is known.
	Restart   schema.Serial `json:"restart,omitempty"`
	Restarted schema.Serial `json:"restarted,omitempty"`
}

// A Debt is a hook that has yet to run.
type Debt struct {
	Reload schema.Reload `json:"reload"`
	// Since is when the files were in place, and zero until they are.
	Since time.Time `json:"since,omitzero"`
	// Back marks the hook after a failed release.
	Back bool `json:"back,omitempty"`
	// WasDown is set once the app has been found not running.
	WasDown bool `json:"was_down,omitempty"`
}

// A Refusal holds for as long as the release keeps its Assigned.
type Refusal struct {
	Digest   schema.Digest `json:"digest"`
	Assigned schema.Serial `json:"assigned"`
	Stage    schema.Stage  `json:"stage"`
	Reason   string        `json:"reason"`
	// Flags marks a refusal that the agent's own flags may have caused. It ends
	// with the process.
	Flags bool `json:"flags,omitempty"`
}

// Covers reports whether f is about r.
func (f Refusal) Covers(r schema.Release) bool {
	return f.Digest == r.Digest && f.Assigned == r.Assigned
}

func (r Record) validate() error {
	if r.Stack == nil {
		return errors.New("no stack")
	}
	err := r.Stack.Validate()
	for _, d := range []schema.Digest{r.Running.Digest, r.Previous.Digest} {
		if d != "" {
			err = errors.Join(err, d.Validate())
		}
	}
	return err
}
