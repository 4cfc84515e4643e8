package filter

import (
	"cmp"
	"strings"
)

// Exponents saturate here, so that adding a count of digits to one cannot overflow.
const maxExponent = 1e17

// decimal is numeric text taken apart: sign × 0.digits × 10^exponent, where the digits are head and then tail, and do
// not begin with a zero. Nothing is converted, so comparing is exact and takes time in line with the text.
type decimal struct {
	sign       int
	head, tail string
	exponent   int64
	integer    bool // written with neither point nor exponent
}

func cutSign(s string) (sign int, rest string) {
	switch {
	case strings.HasPrefix(s, "-"):
		return -1, s[1:]
	case strings.HasPrefix(s, "+"):
		return 1, s[1:]
	}
	return 1, s
}

func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return s[:n], s[n:]
}

func parseDecimal(s string) (d decimal, ok bool) {
	d.sign, s = cutSign(s)
	d.head, s = cutDigits(s)
	d.integer = s == ""
	if strings.HasPrefix(s, ".") {
		d.tail, s = cutDigits(s[1:])
	}
	if d.head == "" && d.tail == "" {
		return decimal{}, false
	}
	if s != "" {
		sign, digits := cutSign(s[1:])
		digits, rest := cutDigits(digits)
		if s[0] != 'e' && s[0] != 'E' || digits == "" || rest != "" {
			return decimal{}, false
		}
		for _, c := range digits {
			d.exponent = min(10*d.exponent+int64(c-'0'), maxExponent)
		}
		d.exponent *= int64(sign)
	}
	d.head = strings.TrimLeft(d.head, "0")
	d.exponent += int64(len(d.head))
	if d.head == "" {
		d.head = strings.TrimLeft(d.tail, "0")
		d.exponent -= int64(len(d.tail) - len(d.head))
		d.tail = ""
		if d.head == "" {
			d.sign = 0
		}
	}
	return d, true
}

func (d *decimal) digit(i int) byte {
	if i < len(d.head) {
		return d.head[i]
	}
	i -= len(d.head)
	if i < len(d.tail) {
		return d.tail[i]
	}
	return '0'
}

// isPlain reports whether s is digits alone, and does not begin with a zero.
func isPlain(s string) bool {
	digits, rest := cutDigits(s)
	return digits != "" && rest == "" && s[0] != '0'
}

// compareNumbers orders two texts, if both are numeric.
func compareNumbers(x, y string) (order int, ok bool) {
	if isPlain(x) && isPlain(y) {
		if len(x) != len(y) {
			return cmp.Compare(len(x), len(y)), true
		}
		return strings.Compare(x, y), true
	}
	a, ok := parseDecimal(x)
	if !ok {
		return 0, false
	}
	b, ok := parseDecimal(y)
	if !ok || a.sign != b.sign || a.sign == 0 {
		return cmp.Compare(a.sign, b.sign), ok
	}
	order = cmp.Compare(a.exponent, b.exponent)
	for i, n := 0, max(len(a.head)+len(a.tail), len(b.head)+len(b.tail)); order == 0 && i < n; i++ {
		order = cmp.Compare(a.digit(i), b.digit(i))
	}
	return a.sign * order, true
}

func equality(want bool) builder {
	return binary(boolOf(false), func(_ *state, a, b value) value {
		order, numeric := compareNumbers(a.text, b.text)
		return boolOf((numeric && order == 0 || a.text == b.text) == want)
	})
}
