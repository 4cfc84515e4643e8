package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

const envelopeLines = "Content-Type: application/vnd.weir.records+json"

var everyShape = []string{
	`{"key":"k","headers":[{"name":"trace","value":"7f"},{"name":"raw","base64":"/w=="}],"event_time":1700000000123,"body":{"n": 1.50}}`,
	`{"key_base64":"/wA=","text":"plain"}`,
	`{"key":"gone","base64":"","null":true}`,
	`{"base64":""}`,
}

var placeFields = regexp.MustCompile(`^\{"topic":"[^"]*","partition":\d+,"offset":\d+,"time":\d+,`)

// asEnvelopes reads the first partition, and gives each record less the place that it was read from.
func (c *client) asEnvelopes(filter string) (lines []string) {
	c.t.Helper()
	path := "topics/logs/partitions/1/records?query=" + url.QueryEscape(filter)
	for _, r := range decode[struct{ Records []json.RawMessage }](c.call("GET", path, nil), 200).Records {
		lines = append(lines, placeFields.ReplaceAllString(string(r), "{"))
	}
	return lines
}

func TestEnvelopesComeBackAsWrittenAndCanBeFiltered(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	const path = "topics/logs/records"
	c.call("POST", path, strings.Join(everyShape, "\n"), envelopeLines).is(200)
	c.call("POST", path, everyShape[0]+"\n"+`{"level":"info"}`, envelopeLines).refused(400, "invalid_record", "line 2")

	equal(t, "the records", c.asEnvelopes(""), everyShape)
	equal(t, "by a header", c.asEnvelopes(`op_eq(v("__HEADER__.trace"), "7f")`), everyShape[:1])
	equal(t, "by event time", c.asEnvelopes(`op_gt(v("__EVENT_TIME__"), 1700000000000)`), everyShape[:1])
}

func TestAnOTLPLogsTimeIsItsEventTime(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.call("POST", "topics/logs/otlp/v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[
		{"timeUnixNano":"1700000000123456789","observedTimeUnixNano":"1800000000000000000"},
		{"observedTimeUnixNano":"1800000000000000000"}, {}]}]}]}`, "Content-Type: application/json").is(200)
	var starts []string
	for _, line := range c.asEnvelopes("") {
		start, _, _ := strings.Cut(line, `"body"`)
		starts = append(starts, start)
	}
	equal(t, "the event times", starts, []string{`{"event_time":1700000000123,`, `{"event_time":1800000000000,`, `{`})
}

func TestReleasedCommandLineReadsRecordsWithHeaders(t *testing.T) {
	weir := testkit.ReleasedWeir(t)
	c := newTenant(t)
	c.createTopic("logs", 1)
	c.call("POST", "topics/logs/records", strings.Join(everyShape, "\n"), envelopeLines).is(200)
	boundary()
	var got []string
	for _, line := range c.runReleased(weir, "", strings.Fields("consume logs --group g --from begin --to now --json")...) {
		got = append(got, placeFields.ReplaceAllString(line, "{"))
	}
	equal(t, "the first record", got[0], `{"key":"k","body":{"n": 1.50}}`)
	equal(t, "the null one and the empty one", got[2:], []string{`{"key":"gone","base64":""}`, `{"base64":""}`})
}

func TestAProducersSequenceStoresEachWriteOnce(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	const path = "topics/logs/records?key_field=n"
	send := func(sequence, n int, more ...string) reply {
		headers := append([]string{ndjson, "Weir-Producer: run-1", fmt.Sprint("Weir-Sequence: ", sequence)}, more...)
		return c.call("POST", path, strings.Join(numbered(10*n+1, 10*n+10), "\n"), headers...)
	}
	expected := func(r reply) int {
		r.refused(409, "out_of_sequence")
		return decode[struct{ Error struct{ Expected int } }](r, 409).Error.Expected
	}
	first := decode[written](send(40, 0), 200)
	c.call("POST", "topics/logs/partitions/1/split", nil)
	equal(t, "the partitions", len(c.topic("logs").Partitions), 3)
	equal(t, "a repeat after a split", decode[written](send(40, 0), 200), first)
	equal(t, "after a number that is skipped", expected(send(42, 1)), 41)
	equal(t, "after other records under a used number", expected(send(40, 1)), 41)
	c.call("POST", path, "{", ndjson, "Weir-Producer: run-1", "Weir-Sequence: 41").refused(400, "invalid_record")
	for n := 1; n <= 5; n++ {
		send(40+n, n).is(200)
	}
	send(41, 1).is(200)
	equal(t, "after a repeat of the sixth last", expected(send(40, 0)), 46)
	equal(t, "the records", sorted(bodies(c.stored("logs"))), sorted(numbered(1, 60)))

	send(46, 6, "Idempotency-Key: same").is(200)
	send(47, 6, "Idempotency-Key: same").is(200)
	equal(t, "records, when a sequence overrules a key", len(c.stored("logs")), 80)

	c.call("POST", path, "{}", ndjson, "Weir-Producer: run-1").refused(400, "invalid_argument", "Weir-Sequence")
	c.call("POST", path, "{}", ndjson, "Weir-Sequence: 1").refused(400, "invalid_argument", "Weir-Producer")
	c.call("POST", path, "{}", ndjson, "Weir-Producer: a b", "Weir-Sequence: 1").refused(400, "invalid_argument", "Weir-Producer")
	send(-1, 0).refused(400, "invalid_argument", "Weir-Sequence")
}
