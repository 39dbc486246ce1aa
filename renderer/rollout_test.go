package renderer_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/resound/resound/schema"
)

func TestEveryRolloutAttribute(t *testing.T) {
	r := render(t, repo("resound.hcl", `rollout "slow" {
  order        = ["staging", "*/sh", "prod"]
  steps        = [1, "0.1%", 20, "100%"]
  batch        = 5
  bake         = "1m"
  timeout      = "2m"
  tolerate     = "2.5%"
  min_hosts    = 3
  forget_after = "1h"
  on_failure   = "halt"
}
`+fleet, appA, `remote { rollout = "slow" }`, "apps/b/app.hcl", `remote { values = {} }`))
	want := &schema.Policy{
		Order: []schema.Selector{{Env: "staging"}, {IDC: "sh"}, {Env: "prod"}},
		Steps: []schema.Amount{{Hosts: 1}, {PerMillion: 1000}, {Hosts: 20}, {PerMillion: 1_000_000}},
		Batch: 5, Bake: time.Minute, Timeout: 2 * time.Minute, Tolerate: schema.Amount{PerMillion: 25_000},
		MinHosts: 3, ForgetAfter: time.Hour, Halt: true,
	}
	if a := r.Apps["a"]; !reflect.DeepEqual(a.RemotePolicy, want) || a.Rollout != "default" || r.Apps["b"].RemotePolicy != nil {
		t.Errorf("got %+v\n%s", a.RemotePolicy, messages(r))
	}
}

func TestARolloutThatMakesNoSenseIsRefused(t *testing.T) {
	for attr, want := range map[string]string{
		`steps = [5, 2]`:              ":1:27: this step is no larger",
		`steps = ["50%", 1, "10%"]`:   "no larger",
		`steps = ["100%", 5]`:         "no larger",
		`steps = ["0%"]`:              "confirms nothing",
		`steps = [0.1]`:               "whole number of hosts",
		`steps = ["101%"]`:            `up to "100%"`,
		`steps = range(1, 102)`:       "at most 100 steps",
		`order = ["prod", "prod/bj"]`: "already cover",
		`order = ["staging/sh"]`:      `unknown IDC "sh"`,
		`tolerate = "100%"`:           "any release through",
		`batch = 0`:                   "from 1 up",
		`bake = "1d"`:                 `"24h"`,
		`timeout = "0s"`:              "above zero",
		`on_failure = "rolback"`:      `did you mean "rollback"?`,
	} {
		wantError(t, want, "resound.hcl", `rollout "r" { `+attr+" }\n"+fleet)
	}
}
