package local

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

// A Need is what it takes for a running process to have a newer config.
type Need int

const (
	// Nothing but the remote values differs.
	Nothing Need = iota
	// Refresh means that the process can take the new files as it runs.
	Refresh
	// Restart means that only a new process will do.
	Restart
)

// Needs compares the config that a process has with one from the agent.
func Needs(have, want *api.AppConfig) Need {
	switch {
	case have.GetSource() == FromFiles && have.GetVersion() == want.GetVersion():
		return Nothing // the files say neither local nor restart
	case want.GetRestart() > have.GetRestart():
		return Restart
	case want.GetLocal() == have.GetLocal():
		return Nothing
	case Strategy(want) != schema.Refresh,
		!slices.EqualFunc(have.GetEnvVars(), want.GetEnvVars(), bytes.Equal),
		!slices.EqualFunc(have.GetArgs(), want.GetArgs(), bytes.Equal):
		return Restart
	}
	return Refresh
}

// Strategy is Refresh for an app with no reload block.
func Strategy(c *api.AppConfig) schema.Strategy {
	if c.GetReload() == nil {
		return schema.Refresh
	}
	return schema.Strategy(c.GetReload().GetStrategy())
}

// AgentStops reports whether the agent's own hook ends the app's processes.
func AgentStops(c *api.AppConfig) bool {
	return c.GetReload().GetHook() && Strategy(c) != schema.Refresh
}

// Jitter draws how long a watcher waits before it acts on c.
func Jitter(c *api.AppConfig) time.Duration {
	if limit := c.GetReload().GetJitter().AsDuration(); limit > 0 && !c.GetReload().GetHook() {
		return rand.N(limit)
	}
	return 0
}
