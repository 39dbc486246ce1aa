package eval

import (
	"math"
	"strconv"

	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// mostInRange is the library's limit.
const mostInRange = 1024

// rangeOf counts in small whole numbers itself. Any other range, and any
// mistake, goes to the library.
func (c call) rangeOf() *Value {
	if len(c.args) == 0 || len(c.args) > 3 {
		return c.viaCty(stdlib.RangeFunc)
	}
	bounds, small, each := []float64{0}, true, 0.0
	for _, arg := range c.args {
		digits, ok := c.number(arg, c.argument(), c.at)
		if !ok {
			return Failed
		}
		n, _ := strconv.ParseFloat(digits, 64) // infinite if it is too large
		bounds, small = append(bounds, n), small && !isFloat(digits) && len(digits) < 10
		each = max(each, printSteps(len(digits)))
	}
	if len(c.args) > 1 {
		bounds = bounds[1:]
	}
	start, span := bounds[0], bounds[1]-bounds[0]
	step := math.Copysign(1, span)
	if len(bounds) == 3 {
		step = bounds[2]
	}
	count := math.Ceil(span / step)
	if small && count >= 0 && count <= mostInRange && span*step >= 0 {
		return c.count(int(start), int(step), int(count))
	}
	// A float64 cannot tell the count where the step is lost beside the start.
	if !(count >= 0 && count < mostInRange && math.Abs(step) > math.Abs(start)/1e12) {
		count = mostInRange
	}
	if small {
		each = stepsPerCtyValue
	}
	// The library prints each number, and the end, to compare them.
	if !c.afford(2 * each * (count + 1)) {
		return Failed
	}
	return c.viaCty(stdlib.RangeFunc)
}

func (c call) count(start, step, count int) *Value {
	if !c.Spend(2*count, c.at) {
		return Failed
	}
	items := make([]*Value, count)
	for i := range items {
		items[i] = intValue(start+i*step, c.at)
	}
	return listValue(items, c.at)
}
