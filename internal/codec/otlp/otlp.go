// Package otlp turns OpenTelemetry's log exports into records, and encodes the replies that its exporters expect. JSON
// is first rewritten as protobuf, so both encodings give the same records. docs/shippers.md gives their fields.
package otlp

import (
	"encoding/json"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Encoding is the media type of a request, and of its reply.
type Encoding string

// The encodings.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// EncodingOf reads a Content-Type. With its error it returns JSON, in which to send that.
func EncodingOf(contentType string) (Encoding, error) {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	if e := Encoding(strings.TrimSpace(mediaType)); e == Protobuf || e == JSON {
		return e, nil
	}
	return JSON, api.Errorf(api.UnsupportedType, "Content-Type %q is not OTLP over HTTP; use %s or %s", api.Clip(contentType), Protobuf, JSON)
}

// Rejected counts the logs that were left out for being past a record's limits. An exporter never repeats a request
// that was refused, so one such log must not cost the others.
type Rejected struct {
	Count int
	Cause string // of the first; with a Count of 0, a warning about the first log that was kept as invalid
}

// Parse emits a record for each log of an ExportLogsServiceRequest. It may fail after it has emitted some.
func (e Encoding) Parse(body []byte, emit func(*record.Record) error) (Rejected, error) {
	return e.parse(body, false, emit)
}

// ParseKeeping is Parse, except that a log which would be left out, or would refuse the request, is kept as invalid.
func (e Encoding) ParseKeeping(body []byte, emit func(*record.Record) error) (Rejected, error) {
	return e.parse(body, true, emit)
}

func (e Encoding) parse(body []byte, keeping bool, emit func(*record.Record) error) (Rejected, error) {
	if e == JSON {
		var err error
		body, err = fromJSON(body, keeping)
		if err != nil {
			return Rejected{}, err
		}
	}
	d := decoder{emit: emit, keeping: keeping, transcoded: e == JSON}
	err := d.request(body)
	return d.rejected, err
}

// Success encodes an ExportLogsServiceResponse.
func (e Encoding) Success(r Rejected) []byte {
	const partialSuccess, rejectedLogs, errorMessage = 1, 1, 2
	switch {
	case e == JSON && r.Cause == "":
		return []byte("{}\n")
	case e == JSON:
		return marshal(map[string]map[string]string{
			"partialSuccess": {"rejectedLogRecords": strconv.Itoa(r.Count), "errorMessage": r.Cause},
		})
	case r.Cause == "":
		return nil
	}
	partial := protowire.AppendVarint(protowire.AppendTag(nil, rejectedLogs, protowire.VarintType), uint64(r.Count))
	return appendSized(nil, partialSuccess, appendSized(partial, errorMessage, []byte(r.Cause)))
}

// Failure encodes a google.rpc.Status. OTLP goes by the HTTP status, and lets the Status have only a message.
func (e Encoding) Failure(failure *api.Error) []byte {
	const statusMessage = 2
	said := strings.ToValidUTF8(string(failure.Code)+": "+failure.Message, "\uFFFD")
	if e == JSON {
		return marshal(map[string]string{"message": said})
	}
	return appendSized(nil, statusMessage, []byte(said))
}

func marshal[V string | map[string]string](fields map[string]V) []byte {
	b, _ := json.Marshal(fields) // Strings always marshal.
	return append(b, '\n')
}

func appendSized(b []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), value)
}
