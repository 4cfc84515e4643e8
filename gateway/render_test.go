package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/record"
)

func FuzzAppendString(f *testing.F) {
	f.Add("é\u2028😀\x7f and a tail that needs no escape")
	f.Add(strings.Repeat(`"\`, 9))
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			checkString(t, text)
		}
	})
}

func TestEveryASCIIByteSurvivesAtEveryPlace(t *testing.T) {
	for c := range rune(utf8.RuneSelf) {
		for place := range 18 {
			checkString(t, strings.Repeat("a", place)+string(c)+"ééééé")
		}
	}
}

func checkString(t *testing.T, text string) {
	t.Helper()
	var back string
	if rendered := jsonscan.AppendString(nil, []byte(text)); json.Unmarshal(rendered, &back) != nil || back != text {
		t.Fatalf("%q was rendered as %s", text, rendered)
	}
}

func TestChunksRenderAsOneList(t *testing.T) {
	var b record.Builder
	b.AddAfter(2, &record.Record{Kind: record.JSON, Key: []byte("k\xff"), Body: []byte(`[1, 2]`)})
	b.Add(&record.Record{Kind: record.Text})
	frame := b.Frames()[0]
	var r renderer
	var out []byte
	for _, chunk := range []record.Chunk{{Topic: "empty"}, {Topic: "a", Partition: 1, First: 7, Time: 5, Frame: frame}, {Topic: "b", Partition: 2, First: 1, Time: 6, Frame: frame}} {
		out = must(r.appendChunk(out, &chunk))(t)
	}
	const want = `{"topic":"a","partition":1,"offset":9,"time":5,"key_base64":"a/8=","body":[1, 2]},` +
		`{"topic":"a","partition":1,"offset":10,"time":5,"text":""},` +
		`{"topic":"b","partition":2,"offset":3,"time":6,"key_base64":"a/8=","body":[1, 2]},` +
		`{"topic":"b","partition":2,"offset":4,"time":6,"text":""}`
	if string(out) != want {
		t.Errorf("got  %s\nwant %s", out, want)
	}
}

func TestAPackedFrameHasItsTimesInEveryFormat(t *testing.T) {
	var b record.Builder
	for range 3 {
		b.Add(&record.Record{Body: []byte("1")})
	}
	packed := record.Chunk{
		Topic: "a", Partition: 1, First: 7, Time: 5, Frame: b.Frames()[0], Stamps: []record.Stamp{{Count: 2, Time: 5}, {Count: 1, Time: 1000}},
	}
	const want = `{"topic":"a","partition":1,"offset":7,"time":5,"body":1},{"topic":"a","partition":1,"offset":8,"time":5,"body":1},` +
		`{"topic":"a","partition":1,"offset":9,"time":1000,"body":1}`
	for accept, c := range map[string]struct {
		magic  string
		chunks int
	}{
		record.MediaType: {"WEIR\x01", 2}, record.MediaType + ";version=3": {"WEIR\x01", 2},
		"application/json;q=0.5, " + record.MediaType + "; version=2": {"WEIR\x02", 1},
	} {
		reply := bytes.Join(must(binaryReply(http.Header{"Accept": {accept}}, []byte("{}"), []record.Chunk{packed}))(t), nil)
		_, chunks, err := record.DecodeReply(reply)
		if err != nil || !bytes.HasPrefix(reply, []byte(c.magic)) || len(chunks) != c.chunks {
			t.Fatalf("Accept: %s gave %q: %v", accept, reply, err)
		}
		var r renderer
		var out []byte
		for _, chunk := range chunks {
			out = must(r.appendChunk(out, &chunk))(t)
		}
		if string(out) != want {
			t.Errorf("Accept: %s gave %s", accept, out)
		}
	}
}

func TestNegotiation(t *testing.T) {
	for header, want := range map[string]*coding{
		"": nil, "br": nil, "gzip;q=0": nil, "identity, gzip;q=0.5": nil, "*, gzip;q=0": nil,
		"GZIP": gzipCoding, "*": gzipCoding, "zstd;q=0.5, gzip": gzipCoding, "zstd; q=0, gzip": gzipCoding,
		"deflate, gzip, br, zstd": zstdCoding,
	} {
		if chooseCoding(http.Header{"Accept-Encoding": {header}}) != want {
			t.Errorf("Accept-Encoding: %s got the wrong coding", header)
		}
	}
	for header, want := range map[string]bool{
		"": false, "*/*": false, record.MediaType + ";q=0.5, application/json": false,
		record.MediaType: true, "application/json, " + record.MediaType: true,
	} {
		if wantsBinary(http.Header{"Accept": {header}}) != want {
			t.Errorf("Accept: %s: binary is not %v", header, want)
		}
	}
}

// BenchmarkRender times decompressing and rendering, for records of about 240 bytes.
func BenchmarkRender(b *testing.B) {
	for name, kind := range map[string]record.Kind{"json": record.JSON, "text": record.Text} {
		b.Run(name, func(b *testing.B) {
			var builder record.Builder
			for i := range 1000 {
				body := fmt.Appendf(nil, `{"message":"request %d of user %d %s"}`, i*7919, i%97, strings.Repeat("served in time ", 13))
				builder.Add(&record.Record{Kind: kind, Body: body})
			}
			chunk := record.Chunk{Topic: "logs", Partition: 1, First: 1e6, Time: record.Now(), Frame: builder.Frames()[0]}
			var r renderer
			var out []byte
			for b.Loop() {
				out = must(r.appendChunk(out[:0], &chunk))(b)
			}
			b.ReportMetric(float64(b.N*chunk.Count)/b.Elapsed().Seconds(), "records/s")
		})
	}
}
