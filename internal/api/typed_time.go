package api

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/record"
)

var leadingDays = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)d(.*)$`)

// ParseMoment reads a time as people type it in a flag or a file: begin, end, now, a duration ago, a date or date and time
// in now's zone, or a time that the API takes. The empty text gives the empty Moment.
func ParseMoment(field, text string, now time.Time) (Moment, error) {
	at := func(t time.Time) (Moment, error) { return At(record.Millis(max(t.UnixMilli(), 1))), nil }
	text = strings.TrimSpace(text)
	if text == "now" {
		return at(now)
	}
	moment, err := Moment(text).Normal(field)
	if _, isDate := asBareDate(text); err == nil || isDate {
		return moment, err
	}
	if ago, ok := ParseDuration(strings.TrimPrefix(text, "-")); ok {
		return at(now.Add(-ago))
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), now.Location()); err == nil {
			return at(t)
		}
	}
	return "", Errorf(InvalidArgument, "%s %q is not a time; give begin, end, now, 10m or 2d (ago), 2026-01-02, '2026-01-02 15:04', "+
		"RFC 3339, or UNIX seconds or milliseconds", field, Clip(text))
}

// ParseDuration reads what time.ParseDuration does, and days, as in 7d or 1d12h. It takes no sign.
func ParseDuration(text string) (time.Duration, bool) {
	var days float64
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64) // Too many digits give infinity, which Duration saturates.
		text = "0s" + match[2]
	}
	d, err := time.ParseDuration(text)
	return Seconds(days*24*3600 + d.Seconds()).Duration(), err == nil && !strings.ContainsAny(text, "+-")
}
