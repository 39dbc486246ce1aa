package eval

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema/format"
)

var (
	verbWidths   = regexp.MustCompile(`%[^%a-zA-Z]*[%a-zA-Z]?`)
	digitRuns    = regexp.MustCompile(`\d+`)
	withExponent = regexp.MustCompile(`^[-+]?[\d.]+[eEpP][-+]?(\d+)$`)
)

// formatSteps takes each verb to print the dearest argument.
func formatSteps(spec string, args []*Value, perItem bool) float64 {
	found, numeric := verbWidths.FindAllString(spec, -1), false
	for _, verb := range found {
		numeric = numeric || strings.ContainsAny(verb, "bdeEfgGoxX")
	}
	turns, each := 1, printing{}
	for _, arg := range args {
		p := printingOf(arg, numeric)
		if n := float64(len(arg.Items)); perItem && n > 0 {
			turns, p = max(turns, len(arg.Items)), printing{p.text / n, p.whole / n, p.number / n}
		}
		each = printing{max(each.text, p.text), max(each.whole, p.whole), max(each.number, p.number)}
	}
	nested := slices.ContainsFunc(args, func(v *Value) bool { return len(v.Fields)+len(v.Items) > 0 })
	total := float64(textSteps(spec))
	for _, verb := range found {
		total += stepsPerVerb + each.text
		switch letter := verb[len(verb)-1:]; {
		case strings.ContainsAny(letter, "bdoxX"):
			total += each.whole
		case strings.ContainsAny(letter, "eEfgG"), letter == "v" && (strings.Contains(verb, "#") || nested):
			total += each.number
		}
		for _, digits := range digitRuns.FindAllString(verb, -1) {
			width, _ := strconv.ParseFloat(digits, 64)
			total += width / bytesPerStep
		}
	}
	return total * float64(turns)
}

// A printing is the price of a value as text, and what a verb for whole
// numbers or for any number adds.
type printing struct{ text, whole, number float64 }

// printingOf looks for numbers in text only if some verb is numeric.
func printingOf(v *Value, numeric bool) printing {
	b, _ := v.Text.Bytes()
	p := printing{text: 2 + float64(len(v.Scalar)+len(b))/4 + float64(textSteps(string(b)))}
	if digits := float64(len(v.Scalar) + len(b)); v.Kind == format.Number || numeric && len(b) > 0 && strings.ContainsRune("+-.0123456789", rune(b[0])) {
		if m := withExponent.FindSubmatch(b); m != nil {
			exponent, _ := strconv.ParseFloat(string(m[1]), 64)
			digits += exponent // the verb writes it out in full
		}
		digits = min(digits, maxSteps)
		p.whole, p.number = digits+digits*digits/syntax.MaxDigits, printSteps(int(digits))
	}
	add := func(child *Value) {
		q := printingOf(child, numeric)
		p = printing{p.text + q.text, p.whole + q.whole, p.number + q.number}
	}
	for _, item := range v.Items {
		add(item)
	}
	for _, f := range v.Fields {
		p.text += float64(stepsPerKey + textSteps(f.Key))
		add(f.Value)
	}
	return p
}
