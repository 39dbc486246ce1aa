package kube

import (
	"testing"

	"github.com/resound/resound/schema"
)

func TestOnlyARollForThisReleaseProvesAReload(t *testing.T) {
	workloads := []string{"deployment/orders"}
	for name, c := range map[string]struct {
		strategy  schema.Strategy
		workloads []string
		restart   schema.Serial
		want      schema.Level
	}{
		"a refresh":                        {schema.Refresh, workloads, 0, schema.Written},
		"a restart of no workload":         {schema.Restart, nil, 7, schema.Written},
		"a restart":                        {schema.Restart, workloads, 0, schema.Reloaded},
		"an operator's restart":            {schema.Refresh, workloads, 7, schema.Reloaded},
		"a rollback to what was restarted": {schema.Refresh, workloads, 6, schema.Written},
	} {
		rel := release{of: schema.Release{Assigned: 7, Restart: c.restart}}
		rel.Reload, rel.Kubernetes = &schema.Reload{Strategy: c.strategy}, &schema.Kubernetes{Name: "orders", Workloads: c.workloads}
		if got := rel.ceiling(); got != c.want {
			t.Errorf("%s can get to %s, want %s", name, got, c.want)
		}
	}
}
