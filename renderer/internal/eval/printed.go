package eval

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/resound/resound/schema/format"
)

// The groups are the flags and widths, the number of the argument, and the verb.
var verbs = regexp.MustCompile(`%([-+# \d.]*)(?:\[(\d+)\])?([%a-zA-Z])`)

// printedArguments returns which arguments a format string prints as plain text.
func (c call) printedArguments() map[int]bool {
	if c.name != "format" && c.name != "formatlist" {
		return nil
	}
	spec, _ := c.args[0].Text.Bytes()
	if !c.Spend(len(spec)+stepsPerVerb*bytes.Count(spec, []byte("%")), c.at) {
		return nil
	}
	printed, next := map[int]bool{}, 1
	for _, m := range verbs.FindAllSubmatch(spec, -1) {
		if n, err := strconv.Atoi(string(m[2])); err == nil {
			next = n
		}
		switch verb := m[3][0]; {
		case verb == '%':
			continue
		case verb == 's', verb == 'q', verb == 'v' && !slices.Contains(m[1], '#'):
			printed[next] = true // a numeric verb takes such text for a number again
		}
		next++
	}
	return printed
}

// asWritten turns the numbers that a function will print into text first,
// because cty would print 1.10 as 1.1, and under %v 25000000 with an exponent.
func (c call) asWritten(arg *Value, want cty.Type, printed bool) *Value {
	switch {
	case arg.Kind == format.Number && (printed || want == cty.String):
		return stringValue(arg.Scalar, arg.Pos)
	case arg.Kind == format.List && (printed && c.name == "formatlist" || want.Equals(cty.List(cty.String))):
		items := slices.Clone(arg.Items)
		for i, item := range items {
			if item.Kind == format.Number {
				items[i] = stringValue(item.Scalar, item.Pos)
			}
		}
		return listValue(items, arg.Pos)
	}
	return arg
}
