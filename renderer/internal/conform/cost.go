package conform

import (
	"encoding/json"
	"errors"
	"regexp"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/resound/resound/renderer/internal/budget"
)

// pay unwinds the check in progress once its steps run out.
func (s *Schema) pay(steps int) {
	if s.current != nil && !s.current.spend(steps) {
		panic(spent{})
	}
}

// A pattern pays for each text once, as most are the same in every target.
type pattern struct {
	*regexp.Regexp
	schema   *Schema
	perChar  int
	verdicts map[string]bool
}

func (s *Schema) patterns(meter *budget.Meter) jsonschema.RegexpEngine {
	return func(source string) (jsonschema.Regexp, error) {
		perChar, ok := budget.Pattern(source, meter.Spend)
		if !ok {
			return nil, budget.ErrSpent
		}
		re, err := regexp.Compile(source)
		return pattern{re, s, perChar, map[string]bool{}}, err
	}
}

func (p pattern) MatchString(text string) bool {
	p.schema.pay(1 + len(text)/budget.BytesPerStep)
	matches, known := p.verdicts[text]
	if !known {
		p.schema.pay(p.perChar * min(len(text), budget.AppSteps/p.perChar+1))
		matches = p.Regexp.MatchString(text)
		p.verdicts[text] = matches
	}
	return matches
}

// prepay makes a subschema pay before it compares values. A watch is too late
// for that, and is not called at all once const, enum or format has failed. The
// only earlier way in is a format, so the three move into one.
func (s *Schema) prepay(sub *jsonschema.Schema) {
	early := &jsonschema.Schema{Const: sub.Const, Enum: sub.Enum, Format: sub.Format}
	var choices []any
	if sub.Const != nil {
		choices = append(choices, *sub.Const)
	}
	if sub.Enum != nil {
		choices = append(choices, sub.Enum.Values...)
	}
	bounded := sub.Minimum != nil || sub.Maximum != nil || sub.ExclusiveMinimum != nil || sub.ExclusiveMaximum != nil || sub.MultipleOf != nil
	if len(choices) == 0 && sub.Format == nil && !bounded && !sub.UniqueItems {
		return
	}
	ofChoices := compareSteps(choices)
	sub.Const, sub.Enum = nil, nil
	sub.Format = &jsonschema.Format{Validate: func(v any) error {
		s.pay(4 + ofChoices)
		switch v := v.(type) {
		case string:
			s.payForFormat(early.Format, v)
		case json.Number:
			s.pay(compareSteps(v) * (1 + len(choices)/2))
		case []any:
			if sub.UniqueItems {
				s.pay(compareSteps(v) * uniqueTurns(len(v)))
			}
		}
		return early.Validate(v)
	}}
}

func (s *Schema) payForFormat(f *jsonschema.Format, text string) {
	if f == nil {
		return
	}
	s.pay(len(text) / 4)
	if f.Name == "regex" {
		budget.Pattern(text, func(steps int) bool { s.pay(steps); return true })
	}
}

// uniqueTurns is how often the library looks at an item: it compares every two
// of a short list, and hashes a long one.
func uniqueTurns(items int) int {
	if items <= 20 {
		return items
	}
	return 2
}

// compareSteps is the price of comparing v. The library parses a number each time.
func compareSteps(v any) int {
	steps := 1
	switch v := v.(type) {
	case json.Number:
		steps += 8 + len(v)/2
	case string:
		steps += len(v) / budget.BytesPerStep
	case []any:
		for _, item := range v {
			steps += compareSteps(item)
		}
	case map[string]any:
		for key, item := range v {
			steps += compareSteps(key) + compareSteps(item)
		}
	}
	return steps
}

// earlyRefusal returns what const, enum or format said behind prepay.
func earlyRefusal(err error) (*jsonschema.ValidationError, bool) {
	e, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok || len(e.Causes) == 0 {
		return nil, false
	}
	return e.Causes[0], true
}
