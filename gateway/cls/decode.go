package cls

import (
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// The numbers of the protobuf fields, by message.
const (
	listGroup protowire.Number = 1

	groupLog         protowire.Number = 1
	groupContextFlow protowire.Number = 2
	groupFilename    protowire.Number = 3
	groupSource      protowire.Number = 4
	groupTag         protowire.Number = 5
	groupHostname    protowire.Number = 6

	logTime        protowire.Number = 1
	logContent     protowire.Number = 2
	logCollectTime protowire.Number = 3

	pairKey   protowire.Number = 1
	pairValue protowire.Number = 2
)

// groupTexts are the fields of a LogGroup that are kept as they are in its records' metadata.
var groupTexts = [...]record.MetaTag{
	groupContextFlow: record.ContextFlow, groupFilename: record.Filename, groupSource: record.Source, groupHostname: record.Hostname,
}

// message walks the fields of a protobuf message, without copying.
type message struct {
	rest []byte
	bad  bool

	number  protowire.Number
	kind    protowire.Type
	bytes   []byte
	integer int64
}

func (m *message) next() bool {
	if m.bad || len(m.rest) == 0 {
		return false
	}
	var n int
	if m.number, m.kind, n = protowire.ConsumeTag(m.rest); n >= 0 {
		m.rest = m.rest[n:]
		switch m.kind {
		case protowire.BytesType:
			m.bytes, n = protowire.ConsumeBytes(m.rest)
		case protowire.VarintType:
			var v uint64
			v, n = protowire.ConsumeVarint(m.rest)
			m.integer = int64(v)
		default:
			n = protowire.ConsumeFieldValue(m.number, m.kind, m.rest)
		}
	}
	if m.bad = n < 0; !m.bad {
		m.rest = m.rest[n:]
	}
	return !m.bad
}

// is reports whether the current field has that number. With the wrong type it spoils the message, because passing
// over it would lose what the writer sent.
func (m *message) is(number protowire.Number, kind protowire.Type) bool {
	m.bad = m.bad || m.number == number && m.kind != kind
	return m.number == number && !m.bad
}

// pair reads the current field as a key and a value.
func (m *message) pair() (key, value []byte) {
	p := message{rest: m.bytes}
	for p.next() {
		if p.is(pairKey, protowire.BytesType) {
			key = p.bytes
		} else if p.is(pairValue, protowire.BytesType) {
			value = p.bytes
		}
	}
	m.bad = m.bad || p.bad
	return key, value
}

// decoder turns Logs into records. Its buffers serve one record after another.
type decoder struct {
	record record.Record
	shared []byte // the metadata of the group
	count  int
}

// parseLogGroupList emits a record for each Log. It may fail after it has emitted some.
func parseLogGroupList(body []byte, emit func(*record.Record) error) error {
	var d decoder
	list := message{rest: body}
	for list.next() {
		if list.is(listGroup, protowire.BytesType) {
			if err := d.group(list.bytes, emit); err != nil {
				return err
			}
		}
	}
	return d.check(&list, "LogGroupList")
}

func (d *decoder) check(m *message, name string) error {
	if m.bad {
		return api.Errorf(api.InvalidRecord, "a %s is cut short or is not valid protobuf, after %d logs; "+
			"check the body and its compression header", name, d.count)
	}
	return nil
}

func (d *decoder) group(group []byte, emit func(*record.Record) error) error {
	// What the logs share usually comes after them, so it takes a pass of its own.
	d.shared = d.shared[:0]
	m := message{rest: group}
	for m.next() {
		switch {
		case m.is(groupLog, protowire.BytesType):
		case m.is(groupTag, protowire.BytesType):
			name, value := m.pair()
			d.shared = record.AppendMeta(record.AppendMeta(d.shared, record.TagName, name), record.TagValue, value)
		case int(m.number) < len(groupTexts) && m.is(m.number, protowire.BytesType) && len(m.bytes) > 0:
			d.shared = record.AppendMeta(d.shared, groupTexts[m.number], m.bytes)
		}
		if len(d.shared) > record.MaxMeta {
			return api.Errorf(api.TooLarge, "the tags and names of a LogGroup are over %d bytes", record.MaxMeta)
		}
	}
	if err := d.check(&m, "LogGroup"); err != nil {
		return err
	}
	for m = (message{rest: group}); m.next(); {
		if m.number != groupLog {
			continue
		}
		if err := d.log(m.bytes); err != nil {
			return err
		}
		d.count++
		if err := emit(&d.record); err != nil {
			return err
		}
	}
	return nil
}

// log fills in d.record. An object keeps order and repeated keys, so only bytes that are not UTF-8 need the Log itself.
func (d *decoder) log(log []byte) error {
	if len(log) > record.MaxBody {
		return api.Errorf(api.TooLarge, "log %d has %d bytes; the most is %d", d.count+1, len(log), record.MaxBody)
	}
	body, meta, exact := append(d.record.Body[:0], '{'), d.record.Meta[:0], true
	var digits [20]byte
	m := message{rest: log}
	for m.next() {
		switch {
		case m.is(logContent, protowire.BytesType):
			key, value := m.pair()
			exact = exact && utf8.Valid(key) && utf8.Valid(value)
			if len(body) > len("{") {
				body = append(body, ',')
			}
			body = appendQuoted(append(appendQuoted(body, key), ':'), value)
		case m.is(logTime, protowire.VarintType):
			meta = record.AppendMeta(meta, record.LogTime, strconv.AppendInt(digits[:0], m.integer, 10))
		case m.is(logCollectTime, protowire.VarintType):
			meta = record.AppendMeta(meta, record.CollectTime, strconv.AppendInt(digits[:0], m.integer, 10))
		}
	}
	if !exact {
		meta = record.AppendMeta(meta, record.Verbatim, log)
	}
	d.record = record.Record{Kind: record.JSON, Body: append(body, '}'), Meta: append(meta, d.shared...)}
	return d.check(&m, "Log")
}

// appendQuoted appends a JSON string, with U+FFFD for each byte that is not UTF-8.
func appendQuoted(b, text []byte) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	copied := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRune(text[i:]); size > 1 {
				i += size - 1
				continue
			}
		} else if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		b, copied = append(b, text[copied:i]...), i+1
		switch {
		case c >= utf8.RuneSelf:
			b = utf8.AppendRune(b, utf8.RuneError)
		case c >= ' ':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, `\n`...)
		case c == '\t':
			b = append(b, `\t`...)
		default:
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	return append(append(b, text[copied:]...), '"')
}
