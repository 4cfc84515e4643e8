package filter

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	maxTimeText = 64
	// timeSteps is the price of reading a time, which may take several tries.
	timeSteps = 2048
)

// The layouts of times, by how they begin. Go takes a fraction, after a point or a comma, wherever there are seconds.
var (
	isoLayouts     = withZones("2006-01-02T15:04:05", "2006-01-02T15:04")
	spacedLayouts  = withZones("2006-01-02 15:04:05", "2006-01-02 15:04")
	slashedLayouts = withZones("2006/01/02 15:04:05")
	accessLayouts  = withZones("02/Jan/2006:15:04:05")
	mailLayouts    = withZones("Mon, _2 Jan 2006 15:04:05")
	ctimeLayouts   = []string{time.ANSIC, time.RubyDate, "Mon Jan _2 15:04:05 UTC 2006"}
	dateLayouts    = []string{time.DateOnly, "2006/01/02"}
)

// withZones leaves out abbreviations such as CST with no offset beside them, because they mean several zones.
func withZones(layouts ...string) []string {
	var all []string
	for _, layout := range layouts {
		for _, zone := range []string{"Z07:00", "", "Z0700", " Z0700", " Z07:00", "Z07", " UTC", " GMT", " -0700 MST"} {
			all = append(all, layout+zone)
		}
	}
	return all
}

func layoutsOf(text string) []string {
	switch {
	case len(text) < len(time.DateOnly):
		return nil
	case len(text) == len(time.DateOnly):
		return dateLayouts
	case text[4] == '-' && text[10] == 'T':
		return isoLayouts
	case text[4] == '-':
		return spacedLayouts
	case text[4] == '/':
		return slashedLayouts
	case text[2] == '/':
		return accessLayouts
	case text[3] == ',':
		return mailLayouts
	case text[3] == ' ':
		return ctimeLayouts
	}
	return nil
}

// parseTime reads a date, or a date and time. With no zone it is in UTC, so that every server gives the same verdict.
func parseTime(text string) (time.Time, bool) {
	if len(text) > maxTimeText {
		return time.Time{}, false
	}
	text = strings.ToUpper(text)
	for _, layout := range layoutsOf(text) {
		zoned := text
		if strings.HasSuffix(layout, " MST") { // The offset decides; Go would let "UTC" overrule it.
			layout = strings.TrimSuffix(layout, " MST")
			zoned = strings.TrimSuffix(strings.TrimRight(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), " ")
		}
		if t, err := time.ParseInLocation(layout, zoned, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// unixTime reads a number as UNIX seconds, milliseconds, microseconds or nanoseconds, going by its size.
func unixTime(number string) (time.Time, bool) {
	n, err := strconv.ParseInt(number, 10, 64)
	switch {
	case err != nil:
		return fractionalUnixTime(number)
	case n < 1e11:
		return time.Unix(n, 0), n > -1e11
	case n < 1e14:
		return time.UnixMilli(n), true
	case n < 1e17:
		return time.UnixMicro(n), true
	}
	return time.Unix(0, n), true
}

// fractionalUnixTime is exact to the microsecond, which is about what a float holds.
func fractionalUnixTime(number string) (time.Time, bool) {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil || f < 0 || f >= math.MaxInt64 {
		return time.Time{}, false
	}
	micros := f * 1e6
	for ; f >= 1e11; f /= 1000 {
		micros /= 1000
	}
	return time.UnixMicro(int64(math.Round(micros))), true
}

// timeOf reads a value that is being compared with a time.
func timeOf(text string) (time.Time, bool) {
	if _, numeric := parseDecimal(text); numeric {
		return unixTime(text)
	}
	return parseTime(text)
}

// timeReader returns timeOf for one side of an ordering. A literal is read once. One that no record could satisfy is warned of and
// not refused, since a stored canary rule may have it.
func (c call) timeReader(side int) func(string) (time.Time, bool) {
	given := c.terms[side]
	if !given.isLiteral() {
		return timeOf
	}
	t, isTime := timeOf(given.literal.text)
	if _, numeric := parseDecimal(given.literal.text); !numeric && !isTime {
		c.warning = fmt.Sprintf(`%.64q is neither a number nor a time, so its comparison is always false; write a number, or a time `+
			`such as "2023-01-02", "2023-01-02 15:04:05" (in UTC) or "2023-01-02T15:04:05+08:00"`, given.literal.text)
	}
	return func(string) (time.Time, bool) { return t, isTime }
}

// ordering compares two numbers as numbers, and anything else as times.
func ordering(holds func(order int) bool) builder {
	return func(c call) (evaluator, error) {
		readFirst, readSecond := c.timeReader(0), c.timeReader(1)
		return binary(boolOf(false), func(s *state, a, b value) value {
			if order, numeric := compareNumbers(a.text, b.text); numeric {
				return boolOf(holds(order))
			}
			first, isTime := readFirst(a.text)
			if !s.spend(timeSteps) || !isTime {
				return boolOf(false)
			}
			second, isTime := readSecond(b.text)
			return boolOf(isTime && holds(first.Compare(second)))
		})(c)
	}
}
