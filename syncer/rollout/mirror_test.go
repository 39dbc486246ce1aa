package rollout_test

import (
	"testing"
	"time"

	"github.com/resound/resound/schema"
	"github.com/resound/resound/syncer/rollout"
)

func confirmedByHostsAlone(t *testing.T) *fleet {
	f := newFleet(t, 2, schema.Policy{})
	f.wanted = &rollout.Wanted{Release: schema.Release{Digest: "a", Confirm: schema.Written, Mirrored: true}, Policy: f.policy}
	f.settle()
	f.says(schema.Pending, "2/2 hosts written; waiting for resound-kube to join")
	return f
}

func TestMirroredReleaseWaitsForTheMirror(t *testing.T) {
	f := confirmedByHostsAlone(t)
	f.join("cluster")
	f.echoes["cluster"] = schema.Echo{App: app, Host: "cluster", Level: schema.Written, Mirror: true}
	f.pass(time.Minute)
	f.says(schema.Pending, "2/3 hosts written; waiting for cluster")
	f.settle()
	f.says(schema.Success, "3/3 hosts written")
}

func TestTargetWithoutAMirrorGoesOn(t *testing.T) {
	f := confirmedByHostsAlone(t)
	f.pass(10 * time.Second)
	f.says(schema.Success, "2/2 hosts written")
}
