package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/plaintext"
)

const (
	// maxJSONDepth allows a body of 60 levels, each of which takes four here.
	maxJSONDepth = jsonscan.DepthLimit
	// lengthBytes is the size of a message's length, which is padded so that it can be filled in afterwards.
	lengthBytes = 4
)

// transcoder rewrites valid JSON as protobuf, in one pass. OTLP's JSON is not quite protobuf's own: ids are in hex.
//
// The collector's pdata/plog would not do. It builds the whole request in memory, at over a hundred bytes for each empty
// log of three, and refuses the whole request for one id of an odd length.
type transcoder struct {
	in  []byte
	at  int
	out []byte

	keeping        bool // a log, or a group of logs, that cannot be rewritten is passed on as its text
	deep           bool // the JSON has more than maxJSONDepth levels
	known, unknown bool // which fields the request has had
}

// fromJSON takes one request, or several in a row, as a collector's file exporter saves them.
func fromJSON(body []byte, keeping bool) ([]byte, error) {
	in, err := plaintext.Decode(body)
	if err != nil {
		return nil, api.Errorf(api.InvalidRecord, "%v", err)
	}
	t := transcoder{in: in, out: make([]byte, 0, len(in)/2), keeping: keeping}
	for t.at = plaintext.SkipGap(in, 0); t.at < len(in); t.at = plaintext.SkipGap(in, t.at) {
		if err := t.checkSyntax(); err != nil {
			return nil, err
		}
		if in[t.at] != '{' {
			return nil, t.refuse(t.at, `an export is an object, as in {"resourceLogs":[]}`)
		}
		start := t.at
		t.known, t.unknown = false, false
		if err := t.object(requestSchema); err != nil {
			return nil, t.refuse(err.at, err.cause)
		}
		// OTLP ignores unknown fields, so plain records sent here by mistake would be acknowledged and lost.
		if t.unknown && !t.known {
			return nil, t.refuse(start, "the object has no resourceLogs; send other JSON to the topic's /records")
		}
	}
	return t.out, nil
}

// checkSyntax scans the request that comes next.
func (t *transcoder) checkSyntax() error {
	switch end, fault := jsonscan.Value(t.in, t.at, maxJSONDepth); {
	case fault == "":
		return nil
	case fault != jsonscan.TooDeep:
		return t.refuse(end, "not valid JSON: expected "+string(fault))
	case t.keeping && json.Valid(t.in[t.at:jsonscan.Extent(t.in, t.at)]): // It allows 10,000 levels.
		t.deep = true
		return nil
	default:
		return t.refuse(end, tooDeepJSON)
	}
}

var tooDeepJSON = "the JSON is nested more than " + strconv.Itoa(maxJSONDepth) + " levels deep"

// misfit is valid JSON that OTLP does not allow. It is not yet an error, since finding its line takes a pass over the body.
type misfit struct {
	at    int
	cause string
}

func (t *transcoder) refuse(at int, cause string) error {
	return api.Errorf(api.InvalidRecord, "line %d, column %d: %s", plaintext.Line(t.in, at), plaintext.Column(t.in, at), cause)
}

// more passes an opening bracket or a comma, and reports whether an item follows. Otherwise it passes the closing bracket.
func (t *transcoder) more() bool {
	t.at = jsonscan.SkipSpace(t.in, t.at)
	if c := t.in[t.at]; c != ']' && c != '}' {
		t.at = jsonscan.SkipSpace(t.in, t.at+1)
	}
	if c := t.in[t.at]; c == ']' || c == '}' {
		t.at++
		return false
	}
	return true
}

// token passes a whole value, and returns it with any quotes and escapes undone.
func (t *transcoder) token() []byte {
	start := t.at
	var fault jsonscan.Fault
	t.at, fault = jsonscan.Value(t.in, start, maxJSONDepth)
	if fault == jsonscan.TooDeep {
		t.at = jsonscan.Extent(t.in, start)
	}
	token := t.in[start:t.at]
	switch {
	case token[0] != '"':
		return token
	case bytes.IndexByte(token, '\\') < 0:
		return token[1 : len(token)-1]
	}
	var s string
	_ = json.Unmarshal(token, &s) // It has been scanned.
	return []byte(s)
}

func (t *transcoder) object(s schema) *misfit {
	for t.more() {
		name := t.token()
		t.at = jsonscan.SkipSpace(t.in, jsonscan.SkipSpace(t.in, t.at)+len(":"))
		f, known := s[string(name)]
		t.known, t.unknown = t.known || known, t.unknown || !known
		if !known || t.in[t.at] == 'n' {
			t.token()
		} else if err := t.field(name, f); err != nil {
			return err
		}
	}
	return nil
}

func (t *transcoder) field(name []byte, f field) *misfit {
	start, first := t.at, t.in[t.at]
	switch {
	case f.kind == message && first == '{':
		return t.nested(f)
	case f.kind == messages && first == '[':
		for t.more() {
			if err := t.item(name, f); err != nil {
				return err
			}
		}
	case !t.scalar(f, first == '"', t.token()):
		return &misfit{start, string(name) + " must be " + string(f.kind)}
	}
	return nil
}

// item rewrites one message of a list.
func (t *transcoder) item(name []byte, f field) *misfit {
	start, written := t.at, len(t.out)
	var wrong *misfit
	switch {
	case t.in[start] != '{':
		wrong = &misfit{start, string(name) + " must be " + string(f.kind)}
	case t.deep && f.isLog() && isTooDeep(t.in, start):
		wrong = &misfit{start, tooDeepJSON}
	default:
		wrong = t.nested(f)
	}
	if wrong == nil || !t.keeping || !f.isLog() && !f.isGroup() {
		return wrong
	}
	t.at = start
	t.token()
	unread := appendSized(appendSized(nil, unreadText, t.in[start:t.at]), unreadCause, []byte(wrong.cause))
	t.out = appendSized(t.out[:written], f.number, unread)
	return nil
}

func isTooDeep(in []byte, start int) bool {
	_, fault := jsonscan.Value(in, start, maxJSONDepth)
	return fault == jsonscan.TooDeep
}

func (t *transcoder) nested(f field) *misfit {
	t.out = append(protowire.AppendTag(t.out, f.number, protowire.BytesType), make([]byte, lengthBytes)...)
	start := len(t.out)
	err := t.object(f.of)
	n := len(t.out) - start
	copy(t.out[start-lengthBytes:], []byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)})
	return err
}

// scalar reports whether the token is of the field's kind. A number may be in quotes.
func (t *transcoder) scalar(f field, quoted bool, token []byte) bool {
	tagged := func(wire protowire.Type) []byte { return protowire.AppendTag(t.out, f.number, wire) }
	switch f.kind {
	case text:
		t.out = appendSized(t.out, f.number, token)
		return quoted
	case hexBytes:
		value, err := hex.AppendDecode(nil, token)
		t.out = appendSized(t.out, f.number, value)
		return quoted && err == nil
	case rawBytes:
		value, err := base64.RawStdEncoding.DecodeString(urlSafe.Replace(string(token)))
		t.out = appendSized(t.out, f.number, value)
		return quoted && err == nil
	case boolean:
		t.out = protowire.AppendVarint(tagged(protowire.VarintType), protowire.EncodeBool(string(token) == "true"))
		return string(token) == "true" || string(token) == "false"
	case integer:
		n, ok := parseInteger(string(token))
		t.out = protowire.AppendVarint(tagged(protowire.VarintType), uint64(n))
		return ok
	case nanos:
		n, err := strconv.ParseUint(string(token), 10, 64)
		t.out = protowire.AppendFixed64(tagged(protowire.Fixed64Type), n)
		return err == nil
	case bits:
		n, err := strconv.ParseUint(string(token), 10, 32)
		t.out = protowire.AppendFixed32(tagged(protowire.Fixed32Type), uint32(n))
		return err == nil
	case double:
		n, err := strconv.ParseFloat(string(token), 64)
		t.out = protowire.AppendFixed64(tagged(protowire.Fixed64Type), math.Float64bits(n))
		return err == nil
	default:
		return false
	}
}

// parseInteger also takes 1e3 and 1.0, as protobuf's JSON does, where a float holds them exactly.
func parseInteger(token string) (int64, bool) {
	if n, err := strconv.ParseInt(token, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(token, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

// urlSafe makes one spelling of the four that protobuf's JSON allows for base64.
var urlSafe = strings.NewReplacer("-", "+", "_", "/", "=", "")
