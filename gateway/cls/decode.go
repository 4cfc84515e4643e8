package cls

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/codec/protoscan"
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

// decoder turns Logs into records. Its buffers serve one record after another.
type decoder struct {
	record record.Record
	shared []byte // the metadata of the group
	count  int
}

// parseLogGroupList emits a record for each Log. It may fail after it has emitted some.
func parseLogGroupList(body []byte, emit func(*record.Record) error) error {
	var d decoder
	list := protoscan.Message{Rest: body}
	for list.Next() {
		if list.Is(listGroup, protowire.BytesType) {
			if err := d.group(list.Bytes, emit); err != nil {
				return err
			}
		}
	}
	return d.check(&list, "LogGroupList")
}

func (d *decoder) check(m *protoscan.Message, name string) error {
	if m.Bad {
		return api.Errorf(api.InvalidRecord, "a %s is cut short or is not valid protobuf, after %d logs; "+
			"check the body and its compression header", name, d.count)
	}
	return nil
}

func (d *decoder) group(group []byte, emit func(*record.Record) error) error {
	// What the logs share usually comes after them, so it takes a pass of its own.
	d.shared = d.shared[:0]
	m := protoscan.Message{Rest: group}
	for m.Next() {
		switch {
		case m.Is(groupLog, protowire.BytesType):
		case m.Is(groupTag, protowire.BytesType):
			name, value := m.Pair()
			d.shared = record.AppendMeta(record.AppendMeta(d.shared, record.TagName, name), record.TagValue, value)
		case int(m.Number) < len(groupTexts) && m.Is(m.Number, protowire.BytesType) && len(m.Bytes) > 0:
			d.shared = record.AppendMeta(d.shared, groupTexts[m.Number], m.Bytes)
		}
		if len(d.shared) > record.MaxMeta {
			return api.Errorf(api.TooLarge, "the tags and names of a LogGroup are over %d bytes", record.MaxMeta)
		}
	}
	if err := d.check(&m, "LogGroup"); err != nil {
		return err
	}
	for m = (protoscan.Message{Rest: group}); m.Next(); {
		if m.Number != groupLog {
			continue
		}
		if err := d.put(m.Bytes, emit); err != nil {
			return err
		}
		d.count++
	}
	return nil
}

// maxLogAsJSON is the largest Log that is written as JSON, which can take six times as much.
const maxLogAsJSON = 6 << 20

// maxContents is more contents than fit in a record. A Log that has more is kept as protobuf, so the rest need not be written as JSON.
const maxContents = record.MaxBody / len(`"":""`)

// put emits a Log. One that cannot be a record is kept as invalid, since a producer would drop its whole upload.
func (d *decoder) put(log []byte, emit func(*record.Record) error) error {
	if len(log) > maxLogAsJSON {
		return ingest.KeepWith(nil, d.shared, log, "a Log, as protobuf, that is too large for a record", emit)
	}
	r := &d.record
	exact, whole := d.log(log)
	switch {
	case !whole:
		return ingest.KeepWith(nil, r.Meta, log, "a Log that is not valid protobuf", emit)
	case exact && len(r.Body) > record.MaxBody:
		return ingest.KeepWith(nil, r.Meta, r.Body, fmt.Sprintf("it is over %d bytes as JSON", record.MaxBody), emit)
	case exact:
		return emit(r)
	case len(r.Body) > record.MaxBody || len(r.Meta)+len(log) > record.MaxMeta:
		return ingest.KeepWith(nil, r.Meta, log, "a Log, as protobuf, that is too large for a record", emit)
	}
	r.Meta = record.AppendMeta(r.Meta, record.Verbatim, log)
	return emit(r)
}

// log fills in d.record. The object is not exact if the Log repeats a key, or has bytes that are not UTF-8.
func (d *decoder) log(log []byte) (exact, whole bool) {
	var names jsonscan.Names
	body, meta, exact := append(d.record.Body[:0], '{'), d.record.Meta[:0], true
	var digits [20]byte
	var happened record.Millis
	contents := 0
	m := protoscan.Message{Rest: log}
	for m.Next() {
		switch {
		case m.Is(logContent, protowire.BytesType):
			key, value := m.Pair()
			contents++
			if contents > maxContents {
				exact = false
				continue
			}
			exact = exact && utf8.Valid(key) && utf8.Valid(value)
			if len(body) > len("{") {
				body = append(body, ',')
			}
			start := len(body)
			body = names.Distinct(jsonscan.AppendRepaired(body, key), start)
			body = jsonscan.AppendRepaired(append(body, ':'), value)
		case m.Is(logTime, protowire.VarintType):
			meta = record.AppendMeta(meta, record.LogTime, strconv.AppendInt(digits[:0], int64(m.Integer), 10))
			happened = inMillis(int64(m.Integer))
		case m.Is(logCollectTime, protowire.VarintType):
			meta = record.AppendMeta(meta, record.CollectTime, strconv.AppendInt(digits[:0], int64(m.Integer), 10))
		}
	}
	if happened > 0 {
		meta = record.AppendEventTime(meta, happened)
	}
	d.record = record.Record{Kind: record.JSON, Body: append(body, '}'), Meta: append(meta, d.shared...)}
	return exact && !names.Renamed(), !m.Bad
}

// inMillis converts a log's time. Writers choose their own unit, which the size gives away for any date after 1973.
func inMillis(t int64) record.Millis {
	switch {
	case t <= 0:
		return 0
	case t < 1e11:
		return record.Millis(t * 1e3)
	case t < 1e14:
		return record.Millis(t)
	case t < 1e17:
		return record.Millis(t / 1e3)
	}
	return record.Millis(t / 1e6)
}
