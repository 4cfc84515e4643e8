package filter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/record"
)

func TestEachSpellingOfATimeIsTheSameInstant(t *testing.T) {
	const exactly = `op_and(op_ge(%[1]s, "2023-01-02T03:04:05Z"), op_le(%[1]s, "2023-01-02 11:04:05+08:00"),
		op_gt(%[1]s, "2023-01-02T03:04:04.999999999Z"), op_gt("2023-01-02 03:04:05,001", %[1]s))`
	f := mustCompile(t, fmt.Sprintf(exactly, `v("time")`))
	for _, spelling := range []string{
		"2023-01-02T03:04:05Z", "2023-01-02t03:04:05z", "2023-01-01T22:04:05.000-05:00", "2023-01-02T08:34:05+0530", "2023-01-02T03:04:05",
		"2023-01-02 03:04:05,000", "2023-01-02 05:04:05+02", "2023-01-02 04:04:05 +0100", "2023-01-02 03:04:05 UTC",
		"2023-01-02 11:04:05 +0800 CST", "2023/01/02 03:04:05", "01/Jan/2023:20:04:05 -0700", "Mon, 02 Jan 2023 03:04:05 GMT",
		"Mon, 2 Jan 2023 04:04:05 +0100", "Mon Jan  2 03:04:05 2023", "Mon Jan 02 03:04:05 UTC 2023",
		"1672628645", "1672628645.0", "1672628645000", "1.672628645e12", "1672628645000000", "1672628645000000000",
	} {
		if !f.Match(jsonRecord(`{"time":"`+spelling+`"}`), 0) {
			t.Errorf("%s is another instant, or none", spelling)
		}
	}
	const instant = 1672628645000
	if !mustCompile(t, fmt.Sprintf(exactly, `v("__TIMESTAMP__")`)).Match(jsonRecord(`{}`), instant) {
		t.Error("the time of receipt is another instant")
	}
	r := jsonRecord(`{"time":"2023-01-02"}`)
	r.Meta = record.AppendEventTime(nil, instant)
	if !mustCompile(t, fmt.Sprintf(exactly, `v("__EVENT_TIME__")`)+"\n"+`op_lt(v("time"), v("__EVENT_TIME__"))`).Match(r, 0) {
		t.Error("the event time is another instant")
	}
}

func TestWhatIsNoTimeHasNoOrder(t *testing.T) {
	f := mustCompile(t, `op_or(op_ge(v("time"), "2023-01-01"), op_lt(v("time"), "2023-01-01"))`)
	for _, text := range []string{"", "soon", "16:13:38.811", "2023-02-30", "2023-01-02 03:04:05 CST", "Jan  2 03:04:05", "1e400"} {
		if f.Match(jsonRecord(`{"time":"`+text+`"}`), 0) {
			t.Errorf("%q was taken for a time", text)
		}
	}
	for _, query := range []string{`op_ge(v("time"), "yesterday")`, `op_lt("2023-13-01", v("time"))`, `op_gt(v("a"), True)`} {
		if got := mustCompile(t, query).Warning(); !strings.Contains(got, "neither a number nor a time") {
			t.Errorf("%s: got the warning %q", query, got)
		}
	}
}

// FuzzTime: whatever RFC 3339 allows is read as the standard library reads it.
func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2023-01-02T03:04:05.5+08:00", "2023-01-02 11:04:05 +0800 CST", "1e18", "ıııııııııı"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, isTime := timeOf(text)
		want, err := time.Parse(time.RFC3339, text)
		if err == nil && len(text) <= maxTimeText && (!isTime || !got.Equal(want)) {
			t.Fatalf("got %v, %v; want %v", got, isTime, want)
		}
	})
}
