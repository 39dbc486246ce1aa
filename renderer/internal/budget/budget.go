// Package budget bounds the work of a render, so that any repository can be
// given to it. Work is counted in steps rather than time: the same files then
// pass or fail on every machine.
package budget

import (
	"context"
	"fmt"
	"sync/atomic"
)

const (
	// AppSteps bounds one app over all its targets.
	AppSteps = 10_000_000
	// CatalogueSteps bounds all resources over all targets, whose values are kept.
	CatalogueSteps = 10_000_000
	// StepsPerApp is what each app adds to the steps of the whole.
	StepsPerApp = 30_000
	// BytesPerStep is how much text takes a step to copy.
	BytesPerStep = 64

	// A meter tells the total only now and then, because all cores share it.
	batch = 4096
)

// A Cost is work done and output kept.
type Cost struct{ Steps, Bytes int }

// Whole bounds one repository, apart from StepsPerApp.
var Whole = Cost{Steps: 100_000_000, Bytes: 1 << 30}

// A Total is what one render has spent. It is safe for concurrent use.
type Total struct {
	ctx          context.Context
	apps         int
	steps, bytes atomic.Int64
}

// NewTotal returns a total that allows no more work once ctx ends.
func NewTotal(ctx context.Context) *Total { return &Total{ctx: ctx} }

// AllowFor makes room for so many apps. It must come before any work.
func (t *Total) AllowFor(apps int) { t.apps = apps }

// Add counts c, and reports whether work may go on.
func (t *Total) Add(c Cost) bool {
	t.steps.Add(int64(c.Steps))
	t.bytes.Add(int64(c.Bytes))
	return t.ctx.Err() == nil && t.Exceeded() == nil
}

// Exceeded names the limit that the render has passed, if any.
func (t *Total) Exceeded() error {
	switch steps := Whole.Steps + t.apps*StepsPerApp; {
	case t.steps.Load() > int64(steps):
		return fmt.Errorf("this repository takes more than %d steps to render; use smaller loops and values, or split it", steps)
	case t.bytes.Load() > int64(Whole.Bytes):
		return fmt.Errorf("the bundles of this repository add up to more than %d MiB; ship large files another way, or split it", Whole.Bytes>>20)
	}
	return nil
}

// Meter starts the count of one part, which may take this many steps.
func (t *Total) Meter(steps int) *Meter { return &Meter{total: t, limit: steps} }

// A Meter counts one part of a render, on one goroutine. A nil one allows anything.
type Meter struct {
	total      *Total
	limit      int
	cost, told Cost
	stopped    bool
}

// Spend counts steps, and reports whether work may go on.
func (m *Meter) Spend(steps int) bool {
	if m == nil {
		return true
	}
	if m.cost.Steps += steps; m.cost.Steps-m.told.Steps >= batch {
		m.Settle()
	}
	return !m.stopped && m.cost.Steps <= m.limit
}

// Affords reports whether this many more steps would stay within the meter's limit.
func (m *Meter) Affords(steps int) bool { return m.cost.Steps+steps <= m.limit }

// Keep counts output.
func (m *Meter) Keep(bytes int) {
	m.cost.Bytes += bytes
	m.Settle()
}

// Settle brings the total up to date, and returns what this part has cost.
func (m *Meter) Settle() Cost {
	m.stopped = !m.total.Add(Cost{m.cost.Steps - m.told.Steps, m.cost.Bytes - m.told.Bytes})
	m.told = m.cost
	return m.cost
}

// ErrSpent is the problem with an app whose meter has run out. Where the total
// has, nobody sees it.
var ErrSpent = fmt.Errorf("takes the app past %d steps over all its targets; use fewer and smaller files, loops and values", AppSteps)
