package filter

import (
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The naive evaluator shares no code with the real one. Its values are nil, a string or a numeral.
type numeral string

var (
	numericText = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	integerText = regexp.MustCompile(`^[+-]?\d+$`)
)

func naiveText(v any) string {
	if n, ok := v.(numeral); ok {
		return string(n)
	}
	s, _ := v.(string)
	return s
}

func naiveRat(v any) *big.Rat {
	if !numericText.MatchString(naiveText(v)) {
		return nil
	}
	r, _ := new(big.Rat).SetString(naiveText(v))
	return r
}

func naiveTruth(v any) bool {
	if _, ok := v.(numeral); ok {
		return naiveRat(v).Sign() != 0
	}
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(naiveText(v)))
}

func naiveField(doc []byte, name string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(doc, &object) != nil {
		return nil
	}
	if raw, ok := object[name]; ok {
		return raw
	}
	if outer, inner, ok := strings.Cut(name, "."); ok {
		return naiveField(object[outer], inner)
	}
	return nil
}

func naiveCall(name string, args []any, doc []byte) any {
	isNull := func(v any) bool { return v == nil || v == "null" }
	switch name {
	case "v":
		raw := naiveField(doc, naiveText(args[0]))
		var s string
		if raw == nil || string(raw) == "null" {
			return nil
		} else if json.Unmarshal(raw, &s) != nil {
			return string(raw)
		}
		return s
	case "has_field", "not_has_field":
		return strconv.FormatBool((naiveField(doc, naiveText(args[0])) != nil) == (name == "has_field"))
	case "op_and":
		return strconv.FormatBool(naiveTruth(args[0]) && naiveTruth(args[1]))
	case "op_or":
		return strconv.FormatBool(naiveTruth(args[0]) || naiveTruth(args[1]))
	case "op_not":
		return strconv.FormatBool(!naiveTruth(args[0]))
	case "op_if":
		if naiveTruth(args[0]) {
			return args[1]
		}
		return args[2]
	case "op_null", "op_notnull":
		return strconv.FormatBool(isNull(args[0]) == (name == "op_null"))
	case "op_ifnull":
		if i := slices.IndexFunc(args, func(v any) bool { return !isNull(v) && v != "" }); i >= 0 {
			return args[i]
		}
		return nil
	}
	args = append(args, "", "")
	present := args[0] != nil && args[1] != nil
	if slices.Contains(randomTests, name) {
		return strconv.FormatBool(present && naiveTest(name, naiveText(args[0]), naiveText(args[1]), naiveTruth(args[2])))
	}
	if !present {
		return nil
	}
	return naiveCompute(name, args[0], args[1])
}

func naiveTest(name, a, b string, flag bool) bool {
	if strings.HasPrefix(name, "regex") {
		if flag {
			b = "^(?:" + b + ")$"
		}
		return regexp.MustCompile(b).MatchString(a)
	}
	if flag {
		a, b = strings.ToLower(a), strings.ToLower(b)
	}
	switch name {
	case "op_str_eq", "str_ne":
		return (a == b || slices.Contains(strings.Split(b, "|"), a)) == (name == "op_str_eq")
	case "str_exist":
		return strings.Contains(a, b)
	case "str_start_with":
		return strings.HasPrefix(a, b)
	case "str_end_with":
		return strings.HasSuffix(a, b)
	}
	x, y := naiveRat(a), naiveRat(b)
	if x == nil || y == nil {
		return name == "op_eq" && a == b || name == "op_ne" && a != b
	}
	c := x.Cmp(y)
	return map[string]bool{"op_eq": c == 0, "op_ne": c != 0, "op_gt": c > 0, "op_ge": c >= 0, "op_lt": c < 0, "op_le": c <= 0}[name]
}

func naiveCompute(name string, first, second any) any {
	a, b := naiveText(first), naiveText(second)
	switch name {
	case "str_len":
		return numeral(strconv.Itoa(len([]rune(a))))
	case "str_count":
		return numeral(strconv.Itoa(strings.Count(a, b)))
	case "str_find":
		if before, _, ok := strings.Cut(a, b); ok {
			return numeral(strconv.Itoa(len([]rune(before))))
		}
		return numeral("-1")
	case "str_lowercase":
		return strings.ToLower(a)
	case "str_uppercase":
		return strings.ToUpper(a)
	case "str_strip":
		return strings.Trim(a, b)
	case "ct_str":
		return a
	case "ct_bool":
		return strconv.FormatBool(naiveTruth(first))
	case "if_json":
		return strconv.FormatBool(json.Valid([]byte(a)))
	}
	return naiveArithmetic(name, a, b)
}

func naiveArithmetic(name, a, b string) any {
	x, y := naiveRat(a), naiveRat(b)
	if x == nil || y == nil || y.Sign() == 0 && (name == "op_div" || name == "op_mod") {
		return nil
	}
	if integerText.MatchString(a) && integerText.MatchString(b) {
		n := new(big.Int)
		ops := map[string]func(x, y *big.Int) *big.Int{"op_add": n.Add, "op_sub": n.Sub, "op_mul": n.Mul, "op_div": n.Quo, "op_mod": n.Rem}
		return numeral(ops[name](x.Num(), y.Num()).String())
	}
	f, errF := strconv.ParseFloat(a, 64)
	g, errG := strconv.ParseFloat(b, 64)
	result := map[string]float64{"op_add": f + g, "op_sub": f - g, "op_mul": f * g, "op_div": f / g, "op_mod": math.Mod(f, g)}[name]
	written, err := json.Marshal(result)
	if errF != nil || errG != nil || err != nil {
		return nil
	}
	if integerText.Match(written) {
		return numeral(string(written) + ".0")
	}
	return numeral(regexp.MustCompile(`e-(\d)$`).ReplaceAllString(string(written), "e-0$1"))
}
