package otlp

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/codec/jsonscan"
	"github.com/weir/weir/internal/codec/protoscan"
	"github.com/weir/weir/internal/record"
)

// timeLayout keeps its zeros, so that times sort as text.
const timeLayout = "2006-01-02T15:04:05.000000000Z"

// decoder turns LogRecords into records. Its buffers serve one after another.
type decoder struct {
	emit                 func(*record.Record) error
	resource, scope, log members
	record               record.Record
	count                int
	rejected             Rejected
	keeping, transcoded  bool
}

func (d *decoder) request(body []byte) error {
	return d.each(body, "request", requestGroup, func(resourceLogs []byte) error {
		d.resource.resource(resourceLogs)
		if kept, err := d.keepGroup(resourceLogs, &d.resource); kept {
			return err
		}
		return d.each(resourceLogs, "ResourceLogs", groupItem, func(scopeLogs []byte) error {
			d.scope.scope(scopeLogs)
			if kept, err := d.keepGroup(scopeLogs, &d.scope); kept {
				return err
			}
			return d.each(scopeLogs, "ScopeLogs", groupItem, d.put)
		})
	})
}

// each visits the messages in one field of another.
func (d *decoder) each(outer []byte, name string, number protowire.Number, visit func([]byte) error) error {
	m := protoscan.Message{Rest: outer}
	for m.Next() {
		if m.Is(number, protowire.BytesType) {
			if err := visit(m.Bytes); err != nil {
				return err
			}
		}
	}
	if m.Bad {
		return d.damaged(name)
	}
	return nil
}

func (d *decoder) damaged(name string) error {
	return api.Errorf(api.InvalidRecord, "after %d logs, a %s is cut short or is not valid protobuf; "+
		"check the body, its Content-Type and its Content-Encoding", d.count, name)
}

func (d *decoder) put(log []byte) error {
	if text, cause := d.unread(log); cause != "" {
		return d.keepLog(text, cause)
	}
	happened := d.log.log(log)
	size := len("}") + len(d.log.text) + len(d.scope.text) + len(d.resource.text)
	switch worst := max(d.log.fault, d.scope.fault, d.resource.fault); {
	case d.keeping && worst != noFault:
		return d.keepLog(log, "a LogRecord, as protobuf, that "+worst.String())
	case worst == damaged:
		return d.damaged("LogRecord, or its scope or resource,")
	case worst == tooDeep:
		d.reject("is nested more than %d levels deep", record.MaxDepth)
	case worst == tooLarge, size > record.MaxBody && !d.keeping:
		d.reject("is over %d bytes as JSON, with its scope and resource", record.MaxBody)
	default:
		body := append(append(append(d.record.Body[:0], d.log.text...), d.scope.text...), d.resource.text...)
		d.record = record.Record{Kind: record.JSON, Body: asObject(body), Meta: d.record.Meta[:0]}
		if happened != 0 {
			d.record.Meta = record.AppendEventTime(d.record.Meta, happened)
		}
		if size > record.MaxBody {
			cause := "it " + tooLarge.String()
			d.noteKept(cause)
			return ingest.KeepWith(nil, d.record.Meta, d.record.Body, cause, d.emit)
		}
		d.count++
		return d.emit(&d.record)
	}
	return nil
}

func (d *decoder) reject(cause string, limit int) {
	d.count++
	d.rejected.Count++
	if d.rejected.Count == 1 {
		d.rejected.Cause = fmt.Sprintf("log %d was left out: it ", d.count) + fmt.Sprintf(cause, limit)
	}
}

// begin starts on the resource or the scope of a group, which may come after the items that share it.
func (o *members) begin(group []byte) (owner protoscan.Message, schemaURL []byte) {
	m := protoscan.Message{Rest: group}
	for m.Next() {
		if m.Is(groupOwner, protowire.BytesType) {
			owner.Rest = m.Bytes
		} else if m.Is(groupSchemaURL, protowire.BytesType) {
			schemaURL = m.Bytes
		}
	}
	if !o.reset(len(owner.Rest) + len(schemaURL)) {
		return protoscan.Message{}, nil
	}
	o.check(&m)
	return owner, schemaURL
}

func (o *members) resource(resourceLogs []byte) {
	m, schemaURL := o.begin(resourceLogs)
	var names jsonscan.Names
	for m.Next() {
		if m.Is(resourceAttribute, protowire.BytesType) {
			o.attribute("resource.", &m, &names, 1)
		}
	}
	o.check(&m)
	o.string("resource_schema_url", schemaURL)
}

func (o *members) scope(scopeLogs []byte) {
	m, schemaURL := o.begin(scopeLogs)
	var name, version []byte // Of a field that is given twice, the last counts.
	for first := m; first.Next(); {
		if first.Is(scopeName, protowire.BytesType) {
			name = first.Bytes
		} else if first.Is(scopeVersion, protowire.BytesType) {
			version = first.Bytes
		}
	}
	o.string("scope_name", name)
	o.string("scope_version", version)
	var names jsonscan.Names
	for m.Next() {
		switch {
		case m.Is(scopeName, protowire.BytesType), m.Is(scopeVersion, protowire.BytesType):
		case m.Is(scopeAttribute, protowire.BytesType):
			o.attribute("scope.", &m, &names, 1)
		}
	}
	o.check(&m)
	o.string("scope_schema_url", schemaURL)
}

// log writes the fields in an order of its own, so that a record does not depend on its exporter's. It returns the
// log's time or, as OpenTelemetry advises for one that has none, when it was observed.
func (o *members) log(log []byte) record.Millis {
	if !o.reset(len(log)) {
		return 0
	}
	var (
		integers [logEventName + 1]uint64
		sized    [logEventName + 1][]byte
	)
	m := protoscan.Message{Rest: log}
	for m.Next() {
		switch m.Number {
		case logTime, logObservedTime:
			m.Is(m.Number, protowire.Fixed64Type)
		case logFlags:
			m.Is(m.Number, protowire.Fixed32Type)
		case logSeverityNumber, logDropped:
			m.Is(m.Number, protowire.VarintType)
		case logSeverityText, logEventName, logBody, logAttribute, logTraceID, logSpanID:
			m.Is(m.Number, protowire.BytesType)
		default:
			continue
		}
		integers[m.Number], sized[m.Number] = m.Integer, m.Bytes
	}
	o.check(&m)
	o.time("time", integers[logTime])
	o.time("observed_time", integers[logObservedTime])
	o.string("severity", sized[logSeverityText])
	o.integer("severity_number", integers[logSeverityNumber])
	o.string("event_name", sized[logEventName])
	if len(sized[logBody]) > 0 {
		o.name("body")
		o.value(sized[logBody], 1)
	}
	var names jsonscan.Names
	for m = (protoscan.Message{Rest: log}); m.Next(); {
		if m.Is(logAttribute, protowire.BytesType) {
			o.attribute("attributes.", &m, &names, 1)
		}
	}
	o.check(&m)
	o.integer("dropped_attributes_count", integers[logDropped])
	o.id("trace_id", sized[logTraceID])
	o.id("span_id", sized[logSpanID])
	o.integer("flags", integers[logFlags])
	return record.Millis(cmp.Or(integers[logTime], integers[logObservedTime]) / uint64(time.Millisecond))
}

func (o *members) time(name string, unixNano uint64) {
	if unixNano != 0 {
		o.name(name)
		t := time.Unix(int64(unixNano/1e9), int64(unixNano%1e9)).UTC()
		o.text = append(t.AppendFormat(append(o.text, '"'), timeLayout), '"')
	}
}

func (o *members) integer(name string, n uint64) {
	if n != 0 {
		o.name(name)
		o.text = strconv.AppendInt(o.text, int64(n), 10)
	}
}

func (o *members) id(name string, id []byte) {
	if len(id) > 0 {
		o.name(name)
		o.text = append(hex.AppendEncode(append(o.text, '"'), id), '"')
	}
}
