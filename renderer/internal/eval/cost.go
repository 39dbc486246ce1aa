package eval

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema/format"
)

// Prices are set so that a step takes about 100 ns at most, which
// BenchmarkAStep in the renderer shows. Raising one can refuse a repository
// that passed before.
const (
	stepsPerCtyCall  = 12
	stepsPerCtyValue = 6
	stepsPerKey      = 4
	stepsPerRational = 12
	stepsPerVerb     = 10
	// scannedBytesPerStep is for ASCII that is looked at byte by byte.
	scannedBytesPerStep = 8
)

// textSteps is the price of normalising and scanning text.
func textSteps(text string) int {
	wide := len(text) - utf8.RuneCountInString(text)
	return len(text)/scannedBytesPerStep + 3*wide
}

// printSteps is the price of having cty print a number of so many digits,
// which it holds in 512 bits.
func printSteps(digits int) float64 {
	return 300 + 4*float64(digits) + float64(digits)*float64(digits)/100
}

// fieldSteps is the price of copying fields, or of finding each by its key.
func fieldSteps(fields []format.Field) int {
	steps := len(fields)
	for _, f := range fields {
		steps += len(f.Key) / bytesPerStep
	}
	return steps
}

// searchSteps is the price of finding one key.
func searchSteps(in *Value, key string) int {
	return len(in.Fields) * (1 + len(key)/bytesPerStep) / 32
}

// Suggest is diag.Suggest, paid for: try can repeat a mistake without end.
func (s *Scope) Suggest(name string, known []string, at format.Pos) string {
	if !s.Spend(diag.SuggestSteps(name, known), at) {
		return ""
	}
	return diag.Suggest(name, known)
}

// afford is Spend for an estimate, which may be infinite.
func (c call) afford(steps float64) bool { return c.Spend(int(min(steps, maxSteps+1)), c.at) }

// affordLibrary pays for a function that can take far more time or memory than
// its arguments do, so that it is refused before it runs.
func (c call) affordLibrary() bool {
	text := func(i int) string {
		b, _ := c.args[i].Text.Bytes()
		return string(b) + c.args[i].Scalar
	}
	size := func(i int) float64 { return float64(len(text(i))) }
	// copies is the price of one more of an argument in the result.
	copies := func(i int) float64 { return size(i)/bytesPerStep + float64(textSteps(text(i))) }
	switch c.name {
	case "indent":
		width, _ := strconv.ParseFloat(text(0), 64)
		return c.afford(max(width, 0) * float64(strings.Count(text(1), "\n")+1) / bytesPerStep)
	case "replace":
		return c.afford(float64(strings.Count(text(0), text(1))) * (copies(2) + 0.25))
	case "regex", "regexall":
		return c.affordSearch(text(0), text(1), c.name == "regexall", stepsPerCtyValue)
	case "regexreplace":
		// Each $ may stand for a whole match.
		return c.affordSearch(text(1), text(0), true, 2+int(copies(2))+strings.Count(text(2), "$")) &&
			c.afford(float64(strings.Count(text(2), "$"))*copies(0))
	case "split":
		return c.afford(float64(strings.Count(text(1), text(0))))
	case "strlen", "length", "substr":
		return c.afford(size(0) / 2) // they look for the ends of graphemes
	case "trim":
		return c.afford(size(0) * size(1) / 256)
	case "chomp":
		return c.afford(40 + size(0)/2) // it compiles a pattern
	case "parseint":
		return c.afford(size(0) * size(0) / syntax.MaxDigits)
	case "coalesce":
		return c.afford(unifySteps(c.args))
	case "join":
		items := 0
		for _, list := range c.args[1:] {
			items += len(list.Items)
		}
		return c.afford(float64(items) * copies(0))
	case "format", "formatlist":
		return c.afford(formatSteps(text(0), c.args[1:], c.name == "formatlist"))
	}
	return true
}

// unifySteps is the price of bringing values to one type. At each level cty
// compares every two types, and it may print the numbers.
func unifySteps(values []*Value) float64 {
	steps := 0.0
	for depth := 1.0; len(values) > 0; depth++ {
		var below []*Value
		for _, v := range values {
			if v.Kind == format.Number {
				steps += numberSteps(v.Scalar)
			}
			below = append(below, v.Items...)
			for _, f := range v.Fields {
				below = append(below, f.Value)
			}
		}
		n := float64(len(values))
		steps += n*float64(len(values))/4 + n*float64(len(below))/16 + n*depth
		values = below
	}
	return steps
}

// numberSteps is printSteps for known digits.
func numberSteps(digits string) float64 {
	if !isFloat(digits) {
		return printSteps(len(digits)) / 3
	}
	return printSteps(len(digits))
}

// Weigh is roughly the length of v written out.
func Weigh(v *Value) float64 {
	n := float64(8 + len(v.Scalar) + v.Text.Size())
	for _, item := range v.Items {
		n += Weigh(item)
	}
	for _, f := range v.Fields {
		n += float64(len(f.Key)) + Weigh(f.Value)
	}
	return n
}
