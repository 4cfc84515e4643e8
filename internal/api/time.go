package api

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/record"
)

// Seconds is a duration on the wire.
type Seconds float64

// Duration converts s, saturating at a century so that sums cannot overflow.
func (s Seconds) Duration() time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(math.Round(float64(min(s, century)) * float64(time.Second)))
}

// SecondsOf converts d.
func SecondsOf(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Moment is a place in a log as a caller names it: "begin", "end", or a time in UNIX seconds, milliseconds or RFC 3339.
// It holds the text as given, so that an error can name its field. The empty Moment is one that was not given.
type Moment string

// The two moments that are not times.
const (
	Begin Moment = "begin"
	End   Moment = "end"
)

const millisFrom = 1e11 // smaller numbers are seconds

var decimal = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?$`)

// At is the Moment for a time.
func At(t record.Millis) Moment {
	digits := strconv.FormatInt(int64(t), 10)
	if _, ambiguous := asBareDate(digits); t < millisFrom || ambiguous {
		return Moment(time.UnixMilli(int64(t)).UTC().Format(time.RFC3339Nano))
	}
	return Moment(digits)
}

// asBareDate reads digits such as 20260102 or 20260102150405. As UNIX times they lie in the 1970s, or centuries ahead.
func asBareDate(digits string) (t time.Time, is bool) {
	const layout = "20060102150405"
	if !slices.Contains([]int{len("20060102"), len("200601021504"), len(layout)}, len(digits)) {
		return t, false
	}
	t, err := time.Parse(layout[:len(digits)], digits)
	return t, err == nil && t.Year() >= 1970 && t.Year() < 2200
}

// Time reads m as UNIX seconds, UNIX milliseconds or RFC 3339. Times before 1970 are taken as its first millisecond,
// which leaves zero free to mean "none".
func (m Moment) Time(field string) (record.Millis, error) {
	text := strings.TrimSpace(string(m))
	if date, is := asBareDate(text); is {
		return 0, Errorf(InvalidArgument, "%s %s looks like a date, but digits alone are UNIX seconds or milliseconds; write %s",
			field, text, date.Format(time.RFC3339))
	}
	if decimal.MatchString(text) {
		n, err := strconv.ParseFloat(text, 64)
		if n < millisFrom {
			n *= 1000
		}
		if err != nil || n > float64(record.LastMillis) {
			return 0, Errorf(InvalidArgument, "%s %s is past the year 9999; give seconds or milliseconds", field, Clip(text))
		}
		// The margin keeps a fraction such as .123, which a float holds as .12299…, in its own millisecond.
		return max(record.Millis(n+0.01), 1), nil
	}
	t, err := time.Parse(time.RFC3339Nano, spellRFC3339(text))
	if err != nil {
		return 0, Errorf(InvalidArgument, "%s %q is not a time; give UNIX seconds or milliseconds, or RFC 3339 with a "+
			"zone, such as 2026-01-02T15:04:05Z", field, Clip(text))
	}
	return max(record.Millis(t.UnixMilli()), 1), nil
}

// bareZone is an offset as date and git print it. A query string makes a space of its plus sign.
var bareZone = regexp.MustCompile(`(:\d\d(?:[.,]\d+)?) ?([-+ ]\d\d)(\d\d)$`)

// spellRFC3339 undoes the variations that the RFC allows and Go does not, a zone with no colon, and the space that a
// query string makes of a zone's plus sign.
func spellRFC3339(text string) string {
	b := []byte(bareZone.ReplaceAllString(strings.ToUpper(text), "$1$2:$3"))
	if len(b) > len(time.DateTime) {
		if b[len(time.DateOnly)] == ' ' {
			b[len(time.DateOnly)] = 'T'
		}
		if zone := len(b) - len("+00:00"); b[zone] == ' ' {
			b[zone] = '+'
		}
	}
	return string(b)
}

// Normal checks m, and returns it as replies give it: "begin", "end" or milliseconds.
func (m Moment) Normal(field string) (Moment, error) {
	if m == "" || m == Begin || m == End {
		return m, nil
	}
	t, err := m.Time(field)
	if err != nil {
		return "", Errorf(InvalidArgument, "%s, or begin or end", err.(*Error).Message) //nolint:errorlint // Time returns no other type.
	}
	return At(t), nil
}

// OptionalTime is Time for a field that may be absent or 0, which both give zero.
func (m Moment) OptionalTime(field string) (record.Millis, error) {
	if m == "" || m == "0" {
		return 0, nil
	}
	return m.Time(field)
}

// UnmarshalJSON takes a string as it is, and any other value as its text, for Time to judge.
func (m *Moment) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(m))
	}
	*m = Moment(data)
	return nil
}

// MarshalJSON gives a whole number as a number.
func (m Moment) MarshalJSON() ([]byte, error) {
	if n, err := strconv.ParseUint(string(m), 10, 63); err == nil {
		return fmt.Append(nil, n), nil
	}
	return json.Marshal(string(m))
}
