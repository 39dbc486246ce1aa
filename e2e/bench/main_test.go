//go:build linux

// Package bench_test measures Resound beside a baseline for each figure, in one
// run on one machine. docs/performance.md has the method and the current figures.
// With -short everything is small, which shows only that the benchmarks work.
package bench_test

import (
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
)

func TestMain(m *testing.M) {
	proc.Main(m)
	printTable()
}

// sized returns full, or short under -short.
func sized(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}
