package filter

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

const (
	// maxDigits bounds the numbers that arithmetic and conversion take, because their cost grows faster than their length.
	maxDigits = 1000
	// digitSteps is the price of a digit outside the fast path.
	digitSteps = 32
)

func arithmetic(op byte) builder {
	return binary(value{}, func(s *state, a, b value) value { return s.calculate(op, a, b) })
}

func sum(c call) (evaluator, error) {
	args := c.args
	return func(s *state) value {
		total := value{"0", number}
		for _, arg := range args {
			total = s.calculate('+', total, arg(s))
			if total.kind == null {
				break
			}
		}
		return total
	}, nil
}

func operand(v value) (decimal, bool) {
	if len(v.text) > maxDigits {
		return decimal{}, false
	}
	return parseDecimal(v.text)
}

func (s *state) calculate(op byte, a, b value) value {
	x, okX := operand(a)
	y, okY := operand(b)
	switch {
	case !okX || !okY || y.sign == 0 && (op == '/' || op == '%') || !s.spendEach(len(a.text)+len(b.text), digitSteps):
		return value{}
	case !x.integer || !y.integer:
		return s.calculateFloat(op, a.text, b.text)
	case max(len(x.head), len(y.head)) > 18 || op == '*' && len(x.head)+len(y.head) > 18:
		return s.calculateBig(op, a.text, b.text)
	}
	// Eighteen digits, and the sum of two such numbers, fit.
	m, _ := strconv.ParseInt(a.text, 10, 64)
	n, _ := strconv.ParseInt(b.text, 10, 64)
	if op == '%' {
		return s.intOf(m % n)
	}
	return s.intOf(apply(op, m, n))
}

func apply[T int64 | float64](op byte, a, b T) T {
	switch op {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	}
	return a / b
}

func (s *state) calculateFloat(op byte, a, b string) value {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	switch {
	case errX != nil || errY != nil:
		return value{}
	case op == '%':
		return s.floatOf(math.Mod(x, y))
	}
	return s.floatOf(apply(op, x, y))
}

func (s *state) calculateBig(op byte, a, b string) value {
	var x, y big.Int
	x.SetString(a, 10)
	y.SetString(b, 10)
	switch op {
	case '+':
		x.Add(&x, &y)
	case '-':
		x.Sub(&x, &y)
	case '*':
		x.Mul(&x, &y)
	case '/':
		x.Quo(&x, &y)
	default:
		x.Rem(&x, &y)
	}
	return s.bigOf(&x)
}

func (s *state) bigOf(n *big.Int) value { return value{s.adopt(n.Append(s.arena, 10)), number} }

// floatOf always writes a point or an exponent, so that the result is not taken for an integer.
func (s *state) floatOf(f float64) value {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return value{}
	}
	format := byte('f')
	if size := math.Abs(f); size >= 1e21 || size != 0 && size < 1e-6 {
		format = 'e'
	}
	out := strconv.AppendFloat(s.arena, f, format, -1, 64)
	if format == 'f' && f == math.Trunc(f) {
		out = append(out, ".0"...)
	}
	return value{s.adopt(out), number}
}

func toFloat(s *state, v value) value {
	if _, ok := operand(v); ok && s.spendEach(len(v.text), digitSteps) {
		if f, err := strconv.ParseFloat(v.text, 64); err == nil {
			return s.floatOf(f)
		}
	}
	return value{}
}

var basePrefixes = map[int]string{2: "0b", 8: "0o", 16: "0x"}

func toInt(c call) (evaluator, error) {
	given := c.terms[1]
	base, err := strconv.Atoi(given.literal.text)
	if err != nil || base < 2 || base > 36 {
		return nil, c.errorf(given.at, "the base must be an integer from 2 to 36")
	}
	prefix := basePrefixes[base]
	return unary(func(s *state, v value) value {
		if len(v.text) > maxDigits || !s.spendEach(len(v.text), digitSteps) {
			return value{}
		}
		if v.kind == number && base == 10 && strings.ContainsAny(v.text, ".eE") {
			return s.truncate(v.text)
		}
		sign, digits := cutSign(v.text)
		if len(digits) > 2 && strings.EqualFold(digits[:2], prefix) {
			digits = digits[2:]
		}
		return s.parseInt(sign, digits, base)
	})(c)
}

func (s *state) truncate(numeric string) value {
	f, err := strconv.ParseFloat(numeric, 64)
	switch {
	case err != nil:
		return value{}
	case math.Abs(f) < 1<<63:
		return s.intOf(int64(f))
	}
	n, _ := big.NewFloat(f).Int(nil)
	return s.bigOf(n)
}

func (s *state) parseInt(sign int, digits string, base int) value {
	// Checking first spares the error that strconv would allocate for each record.
	bad := func(r rune) bool {
		if lower := r | 0x20; 'a' <= lower && lower <= 'z' {
			return int(lower-'a')+10 >= base
		}
		return r < '0' || r > '9' || int(r-'0') >= base
	}
	if digits == "" || strings.ContainsFunc(digits, bad) {
		return value{}
	}
	if n, err := strconv.ParseInt(digits, base, 64); err == nil {
		return s.intOf(int64(sign) * n)
	}
	n, _ := new(big.Int).SetString(digits, base)
	return s.bigOf(n.Mul(n, big.NewInt(int64(sign))))
}
