// Package e2e_test runs the built programs as separate processes on loopback.
//
// A cluster is a whole installation, and a forge is its git host. A scenario is
// a function of a rig, so that it runs both on the parts that need only Go and
// git and, under the tag "real", on etcd and Gitea.
package e2e_test

import (
	"testing"

	"github.com/resound/resound/e2e/internal/proc"
)

func TestMain(m *testing.M) { proc.Main(m) }
