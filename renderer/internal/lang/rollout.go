package lang

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

const defaultRollout = "default"

var rolloutShape = syntax.Shape{Name: "a rollout block", Attrs: []string{"timeout", "min_hosts"}}

func (d *document) rollout(b *hclsyntax.Block) schema.Policy {
	rolloutShape.Check(b.Body, d.report)
	policy := schema.DefaultPolicy()
	var err error
	if w, ok := d.word(b.Body, "timeout"); ok {
		if policy.Timeout, err = time.ParseDuration(w.text); err != nil || policy.Timeout <= 0 {
			d.report.Errorf(w.at, `%q is not a timeout; write a time above zero, such as "90s", "10m" or "1h"`, w.text)
		}
	}
	if v := d.constant(b.Body, "min_hosts", format.Number); v != nil {
		if policy.MinHosts, err = strconv.Atoi(v.Scalar); err != nil || policy.MinHosts < 0 {
			d.report.Errorf(v.Pos, "min_hosts cannot be %s; write a whole number, such as 1", v.Scalar)
		}
	}
	return policy
}

// DefaultPolicy is that of an app that names no rollout.
func (f *Fleet) DefaultPolicy() schema.Policy {
	if policy, ok := f.rollouts[defaultRollout]; ok {
		return policy
	}
	return schema.DefaultPolicy()
}

func (f *Fleet) policy(d *document) schema.Policy {
	name, named := d.word(d.body, "rollout")
	if !named || name.text == defaultRollout {
		return f.DefaultPolicy()
	}
	policy, ok := f.rollouts[name.text]
	if !ok {
		known := slices.AppendSeq([]string{defaultRollout}, maps.Keys(f.rollouts))
		d.report.Errorf(name.at, "unknown rollout %q; %s", name.text, diag.Suggest(name.text, known))
		return f.DefaultPolicy()
	}
	return policy
}
