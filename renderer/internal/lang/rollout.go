package lang

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

const (
	defaultRollout  = "default"
	maxRolloutSteps = 100
)

var (
	rolloutShape = syntax.Shape{Name: "a rollout block", Attrs: []string{
		"order", "steps", "batch", "bake", "timeout", "tolerate", "min_hosts", "forget_after", "on_failure",
	}}
	percentPattern = regexp.MustCompile(`^(\d{1,3})(?:\.(\d{1,4}))? ?%$`)
)

func (f *Fleet) rollout(d *document, b *hclsyntax.Block) schema.Policy {
	rolloutShape.Check(b.Body, d.report)
	p := schema.DefaultPolicy()
	p.Order, p.Steps = f.order(d, b.Body), d.steps(b.Body)
	d.duration(b.Body, "bake", &p.Bake)
	d.duration(b.Body, "timeout", &p.Timeout)
	d.duration(b.Body, "forget_after", &p.ForgetAfter)
	d.count(b.Body, "batch", 1, &p.Batch)
	d.count(b.Body, "min_hosts", 0, &p.MinHosts)
	if v := d.value(b.Body, "tolerate"); v != nil {
		if p.Tolerate, _ = d.amount(v, "tolerate"); p.Tolerate.All() {
			d.report.Errorf(v.Pos, `tolerating every host would let any release through; write less than "100%%"`)
		}
	}
	if w, ok := d.word(b.Body, "on_failure"); ok {
		if p.Halt = w.text == "halt"; !p.Halt && w.text != "rollback" {
			d.report.Errorf(w.at, "unknown on_failure %q; %s", w.text, diag.Suggest(w.text, []string{"rollback", "halt"}))
		}
	}
	return p
}

func (f *Fleet) order(d *document, body *hclsyntax.Body) []schema.Selector {
	var order []schema.Selector
	waiting := slices.Clone(f.Sites)
	for _, w := range d.words(body, "order") {
		sel, ok := f.selector(w, d.report)
		if !ok {
			continue
		}
		before := len(waiting)
		if waiting = slices.DeleteFunc(waiting, func(s Site) bool { return sel.Matches(s.Target) }); len(waiting) == before {
			d.report.Errorf(w.at, "earlier entries already cover all of %q; move it before them, or remove it", w.text)
		}
		order = append(order, sel)
	}
	return order
}

// steps cannot tell how a number of hosts compares with a share of them, so
// each has only to exceed the earlier ones of its own kind.
func (d *document) steps(body *hclsyntax.Body) []schema.Amount {
	list := d.constant(body, "steps", format.List)
	if list == nil {
		return nil
	}
	if len(list.Items) > maxRolloutSteps {
		d.report.Errorf(list.Pos, "a rollout has at most %d steps; use batch to move a few hosts at a time", maxRolloutSteps)
		return nil
	}
	var steps []schema.Amount
	var most schema.Amount
	for _, item := range list.Items {
		switch step, ok := d.amount(item, "a step"); {
		case !ok:
		case step == schema.Amount{}:
			d.report.Errorf(item.Pos, "a step of no hosts confirms nothing; write 1 for a single host")
		case most.All() || step.Hosts <= most.Hosts && step.PerMillion <= most.PerMillion:
			d.report.Errorf(item.Pos, `this step is no larger than an earlier one; each counts all hosts so far, as in [1, "10%%", "100%%"]`)
		default:
			most = schema.Amount{Hosts: max(most.Hosts, step.Hosts), PerMillion: max(most.PerMillion, step.PerMillion)}
			steps = append(steps, step)
		}
	}
	return steps
}

func (d *document) amount(v *eval.Value, what string) (schema.Amount, bool) {
	if n, err := strconv.ParseUint(v.Scalar, 10, 31); err == nil {
		return schema.Amount{Hosts: int(n)}, true
	}
	text, _ := v.Text.Bytes()
	if m := percentPattern.FindStringSubmatch(string(text)); m != nil {
		n, _ := strconv.Atoi(m[1] + m[2] + strings.Repeat("0", 4-len(m[2]))) // the pattern has seen to that
		if n <= 1_000_000 {
			return schema.Amount{PerMillion: n}, true
		}
	}
	if v != eval.Failed {
		d.report.Errorf(v.Pos, `%s must be a whole number of hosts, such as 2, or a share up to "100%%", such as "2.5%%"`, what)
	}
	return schema.Amount{}, false
}

func (d *document) count(body *hclsyntax.Body, name string, least int, into *int) {
	v := d.constant(body, name, format.Number)
	if v == nil {
		return
	}
	var err error
	if *into, err = strconv.Atoi(v.Scalar); err != nil || *into < least {
		d.report.Errorf(v.Pos, "%s cannot be %s; write a whole number from %d up, or leave it out", name, v.Scalar, least)
	}
}

func (d *document) duration(body *hclsyntax.Body, name string, into *time.Duration) {
	w, ok := d.word(body, name)
	if !ok {
		return
	}
	var err error
	if *into, err = parseDuration(name, w.text); err != nil {
		d.report.Errorf(w.at, "%v", err)
	}
}

// parseDuration allows zero only for a wait that can be done without.
func parseDuration(name, text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d == 0 && name != "bake" && name != "jitter" {
		return 0, fmt.Errorf(`%s cannot be %q; write a time above zero, such as "90s", "10m" or "24h"`, name, text)
	}
	return d, nil
}

// Policy returns a rollout by its name. The empty one is that of an app that names none.
func (f *Fleet) Policy(name string) schema.Policy {
	if policy, ok := f.rollouts[cmp.Or(name, defaultRollout)]; ok {
		return policy
	}
	return schema.DefaultPolicy()
}

// rolloutName is empty unless body names a rollout that there is.
func (f *Fleet) rolloutName(d *document, body *hclsyntax.Body) string {
	name, named := d.word(body, "rollout")
	if _, ok := f.rollouts[name.text]; named && !ok && name.text != defaultRollout {
		known := slices.AppendSeq([]string{defaultRollout}, maps.Keys(f.rollouts))
		d.report.Errorf(name.at, "unknown rollout %q; %s", name.text, diag.Suggest(name.text, known))
		return ""
	}
	return name.text
}
