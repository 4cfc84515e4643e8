package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestJSONAndRawBytesComeBackExactly(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	const first, last = `{"z":1.10,"a":"\u00e9<&>"}`, `{"id":9007199254740993}`
	c.write("logs", "", []string{first})
	c.call("POST", "topics/logs/records", []byte{0x00, 0xff}, "Content-Type: application/octet-stream").is(200)
	c.write("logs", "", []string{last})

	want := []string{"body " + first, "bytes 00ff", "body " + last}
	equal(t, "fetched", contents(c.join("g", "A").drain()), want)
	equal(t, "read", contents(c.stored("logs")), want)
}

func TestEveryContentTypeAndEncodingIsStored(t *testing.T) {
	c := newTenant(t)
	const two = "{\"a\":1}\n{\"b\":2}\n"
	objects := []string{`body {"a":1}`, `body {"b":2}`}
	for name, write := range map[string]struct {
		body    any
		headers []string
		want    []string
	}{
		"array":   {`[{"a":1},{"b":2}]`, []string{"Content-Type: application/json"}, objects},
		"values":  {`{"a":1} {"b":2}`, []string{"Content-Type: application/json; charset=utf-8"}, objects},
		"windows": {"\ufeff{\"a\":1}\r\n\r\n{\"b\":2}", []string{ndjson}, objects},
		"utf16":   {"\xff\xfeh\x00i\x00\n\x00", []string{"Content-Type: text/plain"}, []string{"text hi"}},
		"text":    {"{\"a\":1}\ncaf\xe9\n", []string{"Content-Type: text/plain"}, []string{`text {"a":1}`, "bytes 636166e9"}},
		"curl":    {`{"a":1}{"b":2}`, []string{"Content-Type: application/x-www-form-urlencoded"}, objects},
		"untyped": {"{\"a\":1}\nplain words\n", nil, []string{`body {"a":1}`, "text plain words"}},
		"gzip":    {gzipped(t, two), []string{ndjson, "Content-Encoding: gzip"}, objects},
		"zstd":    {zstdFrame(t, two), []string{ndjson, "Content-Encoding: zstd"}, objects},
		"empty":   {"", []string{ndjson}, nil},
	} {
		c.createTopic(name, 1)
		w := decode[written](c.call("POST", "topics/"+name+"/records", write.body, write.headers...), 200)
		equal(t, name+": count", w.Count, len(write.want))
		equal(t, name+": records", contents(c.stored(name)), write.want)
	}
}

func TestBadWriteIsExplainedAndStoresNothing(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 2)
	const path, good = "topics/logs/records?key_field=n", "{\"n\":1}\n{\"n\":2}\n"

	c.call("POST", path, good+`{"n":`, ndjson).refused(400, "invalid_record", "line 3")
	c.call("POST", path, good+strings.Repeat("[", 129)+strings.Repeat("]", 129), ndjson).refused(400, "invalid_record", "line 3")
	c.call("POST", path, good+`"`+strings.Repeat("x", 1<<20)+`"`, ndjson).refused(413, "too_large", "line 3")
	c.call("POST", path, zstdFrame(t, good+strings.Repeat("\n", 16<<20)), ndjson, "Content-Encoding: zstd").refused(413, "too_large")
	c.call("POST", path, good, "Content-Type: image/png").refused(415, "unsupported_type", "image/png")
	c.call("POST", path, good, ndjson, "Content-Encoding: br").refused(415, "unsupported_type", "br")
	c.call("POST", path, good, ndjson, "Content-Encoding: gzip").is(400)
	c.call("POST", "topics/absent/records", good, ndjson).refused(404, "not_found", "absent")

	equal(t, "records stored", len(c.stored("logs")), 0)
}

func TestRecordsWithOneKeyShareAPartitionAndKeepTheirOrder(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 4)
	const users, rounds = 40, 3
	line := func(user, round int) string { return fmt.Sprintf(`{"user":"u%d","round":%d}`, user, round) }
	for round := range rounds {
		var lines []string
		for user := range users {
			lines = append(lines, line(user, round))
		}
		c.write("logs", "key_field=user", lines)
	}
	c.write("logs", "key=u7", []string{line(7, rounds)})
	c.write("logs", "key_field=user", []string{`{"anonymous":true}`})

	homes, next, used := map[string]int{}, map[string]int{}, map[int]bool{}
	for _, r := range c.join("g", "A").drain() {
		var body struct {
			User  string
			Round int
		}
		must(t, json.Unmarshal(r.Body, &body))
		equal(t, "key", r.Key, body.User)
		equal(t, r.Key+"'s next round", body.Round, next[r.Key])
		if home, seen := homes[r.Key]; seen {
			equal(t, r.Key+"'s partition", r.Partition, home)
		}
		homes[r.Key], next[r.Key], used[r.Partition] = r.Partition, body.Round+1, true
	}
	equal(t, "records of u0, of u7 and with no key", []int{next["u0"], next["u7"], next[""]}, []int{rounds, rounds + 1, 1})
	equal(t, "partitions used", len(used), 4)
}

func TestUnkeyedRequestsTakeThePartitionsInTurn(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 3)
	for range 6 {
		c.write("logs", "", numbered(1, 5))
	}
	for _, p := range c.topic("logs").Partitions {
		equal(t, fmt.Sprint("the end of partition ", p.Partition), p.End, 11)
	}
}

func TestConcurrentWritesAreNumberedWithNoHoleOrOverlap(t *testing.T) {
	c := newTenant(t)
	c.createTopic("logs", 1)
	const writers, each = 32, 5
	var answers []func() reply
	for i := range writers {
		answers = append(answers, c.begin("POST", "topics/logs/records", strings.Join(numbered(i*each+1, i*each+each), "\n"), ndjson))
	}
	want := make([]string, writers*each)
	for i, answer := range answers {
		copy(want[decode[written](answer(), 200).Partitions[0].FirstOffset-1:], numbered(i*each+1, i*each+each))
	}

	got := c.stored("logs")
	equal(t, "records, where their replies put them", bodies(got), want)
	for i, r := range got[1:] {
		if r.Offset != got[i].Offset+1 || r.Time < got[i].Time {
			t.Fatalf("offset %d at %d follows offset %d at %d", r.Offset, r.Time, got[i].Offset, got[i].Time)
		}
	}
}

// contents tells which of its three forms each record came in.
func contents(records []record) []string {
	var out []string
	for _, r := range records {
		switch {
		case r.Body != nil:
			out = append(out, "body "+string(r.Body))
		case r.Base64 != nil:
			out = append(out, fmt.Sprintf("bytes %x", r.Base64))
		default:
			out = append(out, "text "+r.Text)
		}
	}
	return out
}

func gzipped(t *testing.T, text string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	must(t, err)
	must(t, w.Close())
	return out.Bytes()
}

func zstdFrame(t *testing.T, text string) []byte {
	t.Helper()
	w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	must(t, err)
	defer w.Close()
	return w.EncodeAll([]byte(text), nil)
}
