package eval

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/resound/resound/renderer/internal/syntax"
)

var (
	verbWidths   = regexp.MustCompile(`%[^%a-zA-Z]*`)
	numericVerb  = regexp.MustCompile(`%[^%a-zA-Z]*[bdeEfgGoxX]`)
	digitRuns    = regexp.MustCompile(`\d+`)
	hugeExponent = regexp.MustCompile(`^[-+]?[\d.]+[eEpP][-+]?\d{4,}$`)
)

// cost estimates the steps of a function that can take far more time or memory
// than its arguments do, so that it is refused before it runs.
func (c call) cost() float64 {
	size := func(i int) float64 { return float64(c.args[i].Text.Size() + len(c.args[i].Scalar)) }
	text := func(i int) string {
		b, _ := c.args[i].Text.Bytes()
		return string(b) + c.args[i].Scalar
	}
	switch c.name {
	case "indent":
		width, _ := strconv.ParseFloat(text(0), 64)
		return max(width, 0) * float64(strings.Count(text(1), "\n")+1) / bytesPerStep
	case "replace":
		return float64(strings.Count(text(0), text(1))) * size(2) / bytesPerStep
	case "regex", "regexall", "regexreplace":
		return size(0) * (size(1) + size(len(c.args)-1)) / bytesPerStep
	case "split":
		return float64(strings.Count(text(1), text(0)))
	case "parseint":
		return size(0) * size(0) / syntax.MaxDigits
	case "distinct":
		return float64(len(c.args[0].Items)) * Weigh(c.args[0]) / bytesPerStep / 8
	case "join":
		return size(0) * Weigh(listValue(c.args[1:], c.at)) / bytesPerStep / 8
	case "format", "formatlist":
		return formatBytes(text(0), c.args[1:], c.name == "formatlist") / bytesPerStep
	}
	return 0
}

func formatBytes(spec string, args []*Value, perItem bool) float64 {
	// A numeric verb would write such a string out in full.
	if numericVerb.MatchString(spec) && holdsHugeExponent(args) {
		return math.Inf(1)
	}
	turns, each := 1, 0.0
	for _, arg := range args {
		if n := len(arg.Items); perItem && n > 0 {
			turns, each = max(turns, n), max(each, Weigh(arg)/float64(n))
		} else {
			each = max(each, Weigh(arg))
		}
	}
	total := float64(len(spec))
	for _, verb := range verbWidths.FindAllString(spec, -1) {
		total += each
		for _, digits := range digitRuns.FindAllString(verb, -1) {
			width, _ := strconv.ParseFloat(digits, 64)
			total += width
		}
	}
	return total * float64(turns)
}

func holdsHugeExponent(values []*Value) bool {
	for _, v := range values {
		if b, _ := v.Text.Bytes(); hugeExponent.Match(b) || holdsHugeExponent(v.Items) {
			return true
		}
	}
	return false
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
