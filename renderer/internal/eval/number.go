package eval

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema/format"
)

var (
	numberPattern = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`)
	errTooLong    = fmt.Errorf(syntax.TooLong, syntax.MaxDigits)
)

// plainDigits returns a number as it is written, but without an exponent.
func plainDigits(written string) (string, error) {
	if len(written) > syntax.MaxDigits {
		return "", errTooLong
	}
	if !numberPattern.MatchString(written) {
		return "", fmt.Errorf("%q is not a number; write one such as 5 or 0.25, or quote it", written)
	}
	if d := strings.TrimPrefix(written, "-"); len(d) > 1 && d[0] == '0' && d[1] >= '0' && d[1] <= '9' {
		return "", fmt.Errorf("%s could be octal, decimal or text; drop the leading zero, or write %[1]q", written)
	}
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(written), "e")
	if !scaled {
		return written, nil
	}
	if n, err := strconv.Atoi(exponent); err != nil || n > syntax.MaxDigits || n < -syntax.MaxDigits {
		return "", errTooLong
	}
	return spell(exact(written), strings.Contains(mantissa, "."))
}

// exact takes digits that are known to be a number.
func exact(digits string) *big.Rat {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return new(big.Rat).SetInt64(n) // many times as fast
	}
	r, _ := new(big.Rat).SetString(digits)
	return r
}

// exactSteps is the price of exact, and of one operand's share in arithmetic.
func exactSteps(digits string) int {
	if len(digits) < 19 && !isFloat(digits) {
		return 2
	}
	return stepsPerRational + len(digits)/2
}

// spell writes r in full if its decimals end, else to the precision of a float64.
func spell(r *big.Rat, float bool) (string, error) {
	places, ends := 0, r.IsInt()
	if !ends {
		places, ends = r.FloatPrec()
	}
	digits := r.FloatString(places)
	if !ends {
		digits = new(big.Float).SetPrec(53).SetRat(r).Text('f', -1)
	}
	if (float || !ends) && !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if len(digits) > syntax.MaxDigits {
		return "", errTooLong
	}
	return digits, nil
}

func isFloat(digits string) bool { return strings.Contains(digits, ".") }

// number returns the digits of a number, or of a string that spells one.
func (s *Scope) number(v *Value, what string, at format.Pos) (string, bool) {
	if v.Kind != format.String && v.Kind != format.HostNumber {
		return v.Scalar, s.Is(v, format.Number, what, at)
	}
	written, ok := s.Known(v, what, at)
	if !ok || !s.Spend(4+len(written)/2, at) {
		return "", false
	}
	if !numberPattern.MatchString(written) {
		s.Fail(at, `%s must be a number, not the string %.40q`, what, written)
		return "", false
	}
	digits, err := plainDigits(written)
	if err != nil {
		s.Spend(syntax.MaxDigits, at)
		s.Fail(at, "%v", err)
	}
	return digits, err == nil && (digits == written || s.Spend(2*exactSteps(digits), at))
}

func (s *Scope) numberValue(r *big.Rat, float bool, at format.Pos) *Value {
	if r.IsInt() && r.Num().IsInt64() && !float {
		return &Value{Kind: format.Number, Scalar: strconv.FormatInt(r.Num().Int64(), 10), Pos: at}
	}
	if !s.Spend(2*stepsPerRational+r.Num().BitLen()/8+r.Denom().BitLen()/2, at) {
		return Failed
	}
	digits, err := spell(r, float)
	if err != nil {
		return s.Fail(at, "%v", err)
	}
	return &Value{Kind: format.Number, Scalar: digits, Pos: at}
}

// pow is exact for a whole exponent. The library's goes through a float64,
// which gets the last digits of 2^63 wrong.
func (c call) pow() *Value {
	base, baseOK := c.number(c.args[0], c.argument(), c.at)
	exponent, exponentOK := c.number(c.args[1], c.argument(), c.at)
	if !baseOK || !exponentOK || !c.Spend(stepsPerRational+exactSteps(base)+exactSteps(exponent), c.at) {
		return Failed
	}
	b, e := exact(base), exact(exponent)
	n := new(big.Int).Abs(e.Num())
	const mostTurns = 4 * syntax.MaxDigits // past which even 2^n is too long
	if !e.IsInt() || b.Sign() == 0 || n.Cmp(big.NewInt(mostTurns)) > 0 {
		return c.viaCty(stdlib.PowFunc)
	}
	bits := max(b.Num().BitLen(), b.Denom().BitLen()) * int(n.Int64())
	if bits > 2*mostTurns {
		return c.viaCty(stdlib.PowFunc)
	}
	if !c.Spend(bits/8, c.at) {
		return Failed
	}
	b.SetFrac(new(big.Int).Exp(b.Num(), n, nil), new(big.Int).Exp(b.Denom(), n, nil))
	if e.Sign() < 0 {
		b.Inv(b)
	}
	return c.numberValue(b, isFloat(base) || isFloat(exponent), c.at)
}
