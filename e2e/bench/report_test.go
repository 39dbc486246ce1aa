//go:build linux

package bench_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/resound/resound/internal/testkit"
)

// A size is in bytes.
type size int64

const mebibyte size = 1 << 20

func (s size) String() string { return fmt.Sprintf("%.1f MiB", float64(s)/float64(mebibyte)) }

type quantity interface{ time.Duration | size }

func show[Q quantity](q Q) string {
	d, isTime := any(q).(time.Duration)
	switch {
	case !isTime:
		return size(q).String()
	case d >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

// A row is one line of the table that ends a run. Any cell but work may be empty.
type row struct{ work, ours, baseline, ratio, reach string }

var table []row

// record adds a row, or replaces that of the same work.
func record(r row) {
	if i := slices.IndexFunc(table, func(old row) bool { return old.work == r.work }); i >= 0 {
		table[i] = r
	} else {
		table = append(table, r)
	}
}

// compare records a figure beside its baseline. reach is the highest ratio aimed
// for, or 0 for none. Missing it fails nothing.
func compare[Q quantity](work string, ours, baseline Q, reach float64) {
	ratio := float64(ours) / float64(baseline)
	r := row{work: work, ours: show(ours), baseline: show(baseline), ratio: fmt.Sprintf("%.3gx", ratio)}
	if reach > 0 {
		r.reach = fmt.Sprintf("%gx: %s", reach, met(ratio <= reach))
	}
	record(r)
}

// bound records a figure that should stay under limit.
func bound[Q quantity](work string, ours, limit Q) {
	record(row{work: work, ours: show(ours), reach: fmt.Sprintf("under %s: %s", strings.Replace(show(limit), ".0 ", " ", 1), met(ours < limit))})
}

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "missed"
}

func printTable() {
	if len(table) == 0 {
		return
	}
	fmt.Print("\n| Work | Resound | Baseline | Ratio | Aim |\n|---|---|---|---|---|\n")
	for _, r := range table {
		fmt.Printf("| %s | %s | %s | %s | %s |\n", r.work, r.ours, r.baseline, r.ratio, r.reach)
	}
}

// percentile is by nearest rank, so it is always one of the samples.
func percentile[Q quantity](samples []Q, p float64) Q {
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(p/100*float64(len(samples))))-1]
}

// A usage is what a running process has taken. The peak in an ended child's
// rusage is no use instead: Linux starts it at the parent's.
type usage struct {
	resident, peak size
	// private is the resident memory that is not the program's file.
	private size
	cpu     time.Duration
}

func usageOf(b testing.TB, pid int) usage {
	b.Helper()
	p, err := procfs.NewProc(pid)
	testkit.Must(b, err)
	status, err := p.NewStatus()
	testkit.Must(b, err)
	u := usage{resident: size(status.VmRSS), peak: size(status.VmHWM), private: size(status.RssAnon)}
	// The process's own counter ticks only every 10 ms.
	threads, err := procfs.AllThreads(pid)
	testkit.Must(b, err)
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		testkit.Must(b, err)
		u.cpu += time.Duration(stat.RunningNanoseconds)
	}
	return u
}
