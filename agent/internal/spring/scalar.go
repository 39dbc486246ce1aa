package spring

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/resound/resound/schema/format"
)

// Spring reads YAML 1.1, but leaves dates as strings.
var (
	yamlNull    = regexp.MustCompile(`^(|~|null|Null|NULL)$`)
	yamlTrue    = regexp.MustCompile(`^(true|True|TRUE|yes|Yes|YES|on|On|ON)$`)
	yamlFalse   = regexp.MustCompile(`^(false|False|FALSE|no|No|NO|off|Off|OFF)$`)
	yamlInt     = regexp.MustCompile(`^[-+]?(0b_*[01][01_]*|0x_*[0-9a-fA-F][0-9a-fA-F_]*|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	yamlFloat   = regexp.MustCompile(`^[-+]?(([0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?|[0-9][0-9_]*[eE][-+]?[0-9]+)$`)
	plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)
)

func scalar(n *yaml.Node) *format.Value {
	switch s := n.Value; {
	case n.Style != 0 && n.ShortTag() == "!!str":
	case yamlNull.MatchString(s):
		return text("")
	case yamlTrue.MatchString(s), yamlFalse.MatchString(s):
		return &format.Value{Kind: format.Bool, Scalar: strconv.FormatBool(yamlTrue.MatchString(s))}
	case plainNumber.MatchString(s):
		return number(s)
	case yamlInt.MatchString(s):
		return integer(strings.ReplaceAll(s, "_", ""))
	case yamlFloat.MatchString(s):
		return float(strings.ReplaceAll(s, "_", ""))
	}
	return text(n.Value)
}

func number(digits string) *format.Value { return &format.Value{Kind: format.Number, Scalar: digits} }

// integer takes any base that yamlInt does, 60 included.
func integer(s string) *format.Value {
	first, rest, _ := strings.Cut(strings.TrimLeft(s, "+-"), ":")
	n, _ := new(big.Int).SetString(first, 0)
	for place := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == ':' }) {
		digit, _ := strconv.ParseInt(place, 10, 64)
		n.Add(n.Mul(n, big.NewInt(60)), big.NewInt(digit))
	}
	if s[0] == '-' {
		n.Neg(n)
	}
	return number(n.String())
}

func float(s string) *format.Value {
	f, _ := strconv.ParseFloat(s, 64)
	if math.IsInf(f, 0) {
		return text(s) // JSON has no such number
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(f, 'f', -1, 64), ".")
	return number(whole + "." + cmp.Or(fraction, "0"))
}
