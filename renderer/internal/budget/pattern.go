package budget

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// These cover compiling a pattern a few times, as the libraries do.
const (
	stepsPerPattern     = 80
	stepsPerPatternByte = 6
	stepsPerInstruction = 6
	stepsPerNamedClass  = 2000
	// Ignoring case takes a look at each character of a range.
	stepsPerFoldedRange = 100_000
)

var foldsWideRange = regexp.MustCompile(`(?s)\(\?[a-zA-Z]*i.*-(\\x|[^[:ascii:]])`)

// Pattern pays for compiling a regular expression, and returns the most steps
// that matching takes for a character. It leaves a wrong pattern to the compiler.
func Pattern(pattern string, spend func(steps int) bool) (perChar int, ok bool) {
	if !spend(stepsPerPattern+stepsPerPatternByte*len(pattern)) || !spend(classSteps(pattern)) {
		return 0, false
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, true
	}
	size, ranges := programSize(parsed)
	// At worst each character meets each instruction, which copies all groups.
	return (1 + size/8) * (1 + parsed.MaxCap()/16), spend(stepsPerInstruction*size + ranges/8)
}

func classSteps(pattern string) int {
	// So many are past any limit, and more could overflow.
	count := func(part string) int { return min(strings.Count(pattern, part), 10_000) }
	steps := stepsPerNamedClass * (count(`\p`) + count(`\P`))
	if foldsWideRange.MatchString(pattern) {
		steps += stepsPerFoldedRange * count("-")
	}
	return min(steps, AppSteps+1)
}

// programSize returns about how many instructions re compiles to, and how many
// ranges of characters those hold.
func programSize(re *syntax.Regexp) (size, ranges int) {
	size, ranges = 1, len(re.Rune)/2
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		s, r := programSize(sub)
		size, ranges = size+s, ranges+r
	}
	copies := max(re.Min, re.Max, 1)
	return size * copies, ranges * copies
}
