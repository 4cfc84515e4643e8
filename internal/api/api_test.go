package api_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func TestMomentTime(t *testing.T) {
	for moment, want := range map[api.Moment]record.Millis{
		"1700000000":                    1_700_000_000_000,
		" 1700000000.123 ":              1_700_000_000_123,
		"1.7e9":                         1_700_000_000_000,
		"1700000000123":                 1_700_000_000_123,
		"1700000000123.9":               1_700_000_000_123,
		"99999999999":                   99_999_999_999_000,
		"100000000000":                  100_000_000_000,
		"0":                             1,
		"1969-01-01T00:00:00Z":          1,
		"2023-11-14T22:13:20Z":          1_700_000_000_000,
		"2023-11-14t22:13:20.1239z":     1_700_000_000_123,
		"2023-11-14 23:13:20+01:00":     1_700_000_000_000,
		"2023-11-14T23:13:20+0100":      1_700_000_000_000,
		"2023-11-14T23:13:20 0100":      1_700_000_000_000,
		"2023-11-14 16:43:20.5 -0530":   1_700_000_000_500,
		"2023-11-15T06:13:20.500 08:00": 1_700_000_000_500,
	} {
		if got, err := moment.Time("t"); err != nil || got != want {
			t.Errorf("%q gave %d, %v; want %d", moment, got, err, want)
		}
	}
}

func TestEveryMillisecondOfAFractionIsKept(t *testing.T) {
	for _, second := range []int64{1, 1_700_000_000, 4_102_444_800} {
		for ms := range int64(1000) {
			moment := api.Moment(fmt.Sprintf("%d.%03d", second, ms))
			if got, err := moment.Time("t"); err != nil || int64(got) != second*1000+ms {
				t.Fatalf("%s gave %d, %v", moment, got, err)
			}
		}
	}
}

func TestABadTimeNamesItsField(t *testing.T) {
	for _, moment := range []api.Moment{
		"yesterday", "-1", "NaN", "Inf", "0x10", "1e999", "1700000000000000", "true", "2023-11-14", "2023-11-14T22:13:20",
		"2023-02-30T00:00:00Z",
	} {
		_, timeErr := moment.OptionalTime("start_time")
		_, normalErr := moment.Normal("start_time")
		for _, err := range []error{timeErr, normalErr} {
			if api.CodeOf(err) != api.InvalidArgument || !strings.Contains(err.Error(), "start_time") {
				t.Errorf("%q gave %v", moment, err)
			}
		}
	}
}

func TestAtIsReadBackAsTheSameTime(t *testing.T) {
	for _, want := range []record.Millis{1, 99_999_999_999, 100_000_000_000, 1_700_000_000_123, 253_402_300_799_999} {
		if got, err := api.At(want).Time("t"); err != nil || got != want {
			t.Errorf("%d came back as %d, %v", want, got, err)
		}
	}
}

func TestMomentsInRepliesAreWordsOrMilliseconds(t *testing.T) {
	for in, want := range map[string]string{
		`"begin"`: `"begin"`, `"end"`: `"end"`, `null`: `""`, `1700000000`: `1700000000000`, `"1700000000.5"`: `1700000000500`,
		`"2023-11-14T22:13:20Z"`: `1700000000000`,
	} {
		var moment api.Moment
		readErr := json.Unmarshal([]byte(in), &moment)
		moment, normalErr := moment.Normal("t")
		got, writeErr := json.Marshal(moment)
		if err := errors.Join(readErr, normalErr, writeErr); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", in, got, err, want)
		}
	}
}

func TestSecondsRoundAndSaturate(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for seconds, want := range map[api.Seconds]time.Duration{0.1: 100 * time.Millisecond, 1.001: 1001 * time.Millisecond, 1e300: century} {
		if got := seconds.Duration(); got != want {
			t.Errorf("%v gave %v, want %v", seconds, got, want)
		}
	}
}

func TestCheckName(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "Az09-_.": true, "..a": true, strings.Repeat("a", 128): true,
		"": false, ".": false, "...": false, "a b": false, "a/b": false, "a*": false, "a>": false, "é": false, "a\n": false,
		"\xff": false, strings.Repeat("a", 129): false,
	} {
		err := api.CheckName("topic", name)
		if (err == nil) != valid || err != nil && !strings.HasPrefix(err.Error(), "invalid_argument: topic ") {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	if got := api.Clip(strings.Repeat("語", 100)); !utf8.ValidString(got) || got != strings.Repeat("語", 42)+"…" {
		t.Errorf("got %q", got)
	}
}

func TestTopicRefsAreAListOrAString(t *testing.T) {
	for _, in := range []string{`["a","b"]`, `"a,b"`, `" a , b,"`} {
		var refs api.TopicRefs
		if err := json.Unmarshal([]byte(in), &refs); err != nil || !slices.Equal(refs, api.TopicRefs{"a", "b"}) {
			t.Errorf("%s gave %q, %v", in, refs, err)
		}
	}
}

func TestStatusesFollowTheContract(t *testing.T) {
	for status, codes := range map[int]string{
		400: "invalid_argument invalid_record invalid_query invalid_cursor",
		401: "unauthenticated",
		403: "forbidden network_denied tenant_suspended quota_exceeded",
		404: "not_found",
		409: "already_exists conflict consumer_replaced partition_taken stale_commit",
		410: "lease_expired", 413: "too_large", 415: "unsupported_type", 421: "wrong_region",
		429: "rate_limited", 503: "unavailable",
	} {
		for code := range strings.FieldsSeq(codes) {
			if e := api.Errorf(api.Code(code), "m"); e.Code.Status() != status || e.Retryable != (status == 429 || status == 503) {
				t.Errorf("%s has status %d, and retryable is %v", code, e.Code.Status(), e.Retryable)
			}
		}
	}
}

func TestACauseReachesTheLogButNotTheCaller(t *testing.T) {
	cause := errors.New("backend secret")
	e := api.Errorf(api.Unavailable, "try again").Because(cause)
	wrapped := fmt.Errorf("write: %w", e)
	if api.CodeOf(wrapped) != api.Unavailable || api.CodeOf(cause) != "" || !errors.Is(wrapped, cause) ||
		!strings.Contains(e.Error(), "backend secret") {
		t.Errorf("the chain of %v is broken", wrapped)
	}
	const want = `{"error":{"code":"unavailable","message":"try again","retryable":true,"request_id":""}}`
	if got, err := json.Marshal(api.ErrorReply{Error: e}); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
