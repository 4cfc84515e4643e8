package cls

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/protoscan"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

type testPair struct{ Key, Value string }

type testLog struct {
	Time, CollectTime int64
	Contents          []testPair
}

type testGroup struct {
	Logs                                    []testLog
	ContextFlow, Filename, Source, Hostname string
	LogTags                                 []testPair
}

// readGroup goes by the fields' numbers in the vendor's schema.
func readGroup(b []byte) (g testGroup) {
	pair := func(m *protoscan.Message) testPair {
		key, value := m.Pair()
		return testPair{string(key), string(value)}
	}
	texts := map[int]*string{2: &g.ContextFlow, 3: &g.Filename, 4: &g.Source, 6: &g.Hostname}
	for m := (protoscan.Message{Rest: b}); m.Next(); {
		switch text := texts[int(m.Number)]; {
		case text != nil:
			*text = string(m.Bytes)
		case m.Number == 5:
			g.LogTags = append(g.LogTags, pair(&m))
		case m.Number == 1:
			var log testLog
			for l := (protoscan.Message{Rest: m.Bytes}); l.Next(); {
				switch l.Number {
				case 1:
					log.Time = int64(l.Integer)
				case 2:
					log.Contents = append(log.Contents, pair(&l))
				case 3:
					log.CollectTime = int64(l.Integer)
				default:
				}
			}
			g.Logs = append(g.Logs, log)
		}
	}
	return g
}

// throughStore turns an upload into records, and those into the groups that a pull returns.
func throughStore(t *testing.T, upload []byte) ([]testGroup, error) {
	t.Helper()
	var b record.Builder
	err := parseLogGroupList(upload, func(r *record.Record) error {
		if r.Kind == record.JSON && (!json.Valid(r.Body) || !utf8.Valid(r.Body) || bytes.ContainsAny(r.Body, "\r\n")) {
			t.Fatalf("the body %q is not what record.JSON promises", r.Body)
		}
		b.Add(r)
		return nil
	})
	var chunks []record.Chunk
	for _, f := range b.Frames() {
		chunks = append(chunks, record.Chunk{Frame: f})
	}
	var reply struct{ Response struct{ Message [][]byte } }
	block, badEncoding := encodePull(&topics.Topic{}, chunks, 1)
	plain, badBlock := snappy.Decode(nil, block)
	if err := cmp.Or(badEncoding, badBlock, json.Unmarshal(plain, &reply)); err != nil {
		t.Fatal(err)
	}
	var groups []testGroup
	for _, m := range reply.Response.Message {
		if binary.BigEndian.Uint32(m) != 130 || int(binary.BigEndian.Uint32(m[92:])) != len(m)-96 || len(m) == 96 {
			t.Fatalf("bad message %q", m)
		}
		groups = append(groups, readGroup(m[96:]))
	}
	return groups, err
}

func (c captured) upload(t testing.TB) []byte {
	t.Helper()
	h := c.request().Header
	body, _, err := expanders[h.Get("X-Cls-Compress-Type")+h.Get("X-Cls-Compresstype")](c.Body)
	if err != nil {
		t.Fatalf("%s: %v", c.What, err)
	}
	return body
}

func TestCapturedRequestsDecode(t *testing.T) {
	types := map[string]any{
		pullPath: pullRequest{}, "CreateConsumerGroup": groupRequest{}, "ModifyConsumerGroup": groupRequest{},
		"DescribeConsumerGroups": groupRequest{}, "DeleteConsumerGroup": groupRef{}, "SendConsumerHeartbeat": heartbeatRequest{},
		"DescribeConsumerOffsets": offsetsRequest{}, "CommitConsumerOffsets": commitRequest{}, "CreateLogset": logsetRequest{},
		"CreateTopic": topicRequest{}, "DescribeTopics": listRequest{},
	}
	for _, c := range capturedRequests(t) {
		name, a, err := findAction(c.request())
		if err != nil {
			t.Fatal(err)
		}
		if a.isUpload() {
			var want struct{ LogGroupList []testGroup }
			got, err := throughStore(t, c.upload(t))
			if err = cmp.Or(err, json.Unmarshal(c.Decoded, &want)); err != nil || !reflect.DeepEqual(got, want.LogGroupList) {
				t.Errorf("%s: %v\n got %+v\nwant %+v", c.What, err, got, want)
			}
			continue
		}
		var got, want fields
		request, err := decodeAs(types[name], c.Body)
		if err := cmp.Or(err, json.Unmarshal(request, &got), json.Unmarshal(c.Decoded, &want)); err != nil {
			t.Fatalf("%s: %v", c.What, err)
		}
		delete(want, "PartitionStrategy")
		if from, ok := got["From"].(float64); ok {
			got["From"] = fmt.Sprint(int64(from))
		}
		for field := range want {
			if !reflect.DeepEqual(got[field], want[field]) {
				t.Errorf("%s: %s is %v, want %v", c.What, field, got[field], want[field])
			}
		}
	}
}

// decodeAs returns what a request's type keeps of body.
func decodeAs(zero any, body []byte) ([]byte, error) {
	into := reflect.New(reflect.TypeOf(zero)).Interface()
	if err := json.Unmarshal(body, into); err != nil {
		return nil, err
	}
	return json.Marshal(into)
}

func FuzzAPullReturnsTheUploadedBytes(f *testing.F) {
	f.Add("", "", int64(0))
	f.Add("\xff\"", "a\x00\\\r\n\t\u2028\xc3é😀\ufffd", int64(-1))
	f.Add("_k.*", "\x00\\u0041\r\n\t😀", int64(1798176800091123))
	f.Fuzz(func(t *testing.T, key, value string, at int64) {
		log := appendPair(appendPair(appendInteger(nil, 1, at), 2, key, value), 2, key, key)
		group := appendBytes(appendPair(appendBytes(nil, 1, log), 5, value, key), 4, value)
		got, err := throughStore(t, appendBytes(nil, 1, group))
		want := []testGroup{{
			Logs: []testLog{{Time: at, Contents: []testPair{{key, value}, {key, key}}}}, Source: value, LogTags: []testPair{{value, key}},
		}}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v\n got %+v\nwant %+v", err, got, want)
		}
	})
}

func FuzzAnyUploadIsStoredOrRefused(f *testing.F) {
	for _, c := range capturedRequests(f) {
		if _, a, _ := findAction(c.request()); a.isUpload() {
			f.Add(c.Body)
			f.Add(c.upload(f))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := throughStore(t, body); err != nil && api.CodeOf(err) != api.InvalidRecord && api.CodeOf(err) != api.TooLarge {
			t.Fatal(err)
		}
		got, _, err := expandLZ4(body)
		room := make([]byte, 256*len(body))
		if n, bad := lz4.UncompressBlock(body, room); err == nil && len(got) > 0 && (bad != nil || !bytes.Equal(got, room[:n])) {
			t.Fatalf("expanded to %q, but the library gives %d bytes and %v", got, n, bad)
		}
	})
}

func TestEveryTruncationOfAGroupIsRefused(t *testing.T) {
	body := capturedRequests(t)[0].upload(t)
	for n := 1; n < len(body); n++ {
		if _, err := throughStore(t, body[:n]); api.CodeOf(err) != api.InvalidRecord {
			t.Errorf("the first %d bytes: %v", n, err)
		}
	}
}

func TestEveryActionStatesItsScopes(t *testing.T) {
	for name, a := range actions {
		if len(a.rule.Scopes) == 0 || strings.HasPrefix(name, "Delete") && !reflect.DeepEqual(a.rule.Scopes, access.Admin.Scopes) {
			t.Errorf("%s admits %v", name, a.rule.Scopes)
		}
	}
}
