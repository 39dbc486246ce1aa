package client_test

import (
	"log/slog"
	"os/exec"
	"strings"
	"testing"

	"github.com/resound/resound/internal/testkit"
)

func TestReadsAllocateNothing(t *testing.T) {
	a := newAgent(t).start().ship("v1", `{"limit": 1}`)
	config := a.open(a.options())
	a.await(accepted)
	level, sum := config.Level(func(s *settings) slog.Level { return s.Level }), 0
	allocs := testing.AllocsPerRun(10000, func() { sum += config.Get().Limit + len(config.Snapshot().Version) + int(level.Level()) })
	equal(t, allocs, 0)
	equal(t, sum, 3*10001)
}

func BenchmarkGet(b *testing.B) {
	a := newAgent(b).start().ship("v1", `{"limit": 1}`)
	config := a.open(a.options())
	b.ReportAllocs()
	for b.Loop() {
		config.Get()
	}
}

func TestLinksNoEtcdOrAge(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", ".").Output()
	testkit.Must(t, err)
	equal(t, strings.Contains(string(deps), "google.golang.org/grpc\n"), true)
	for _, banned := range []string{"go.etcd.io/", "filippo.io/", "github.com/hashicorp/", "github.com/prometheus/"} {
		if strings.Contains(string(deps), banned) {
			t.Errorf("the SDK links %s", banned)
		}
	}
}
