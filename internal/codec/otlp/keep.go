package otlp

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/codec/protoscan"
	"github.com/weir/weir/internal/record"
)

const (
	// contextHeader gives a kept log's scope and resource, as a JSON object.
	contextHeader = "weir-otlp-context"
	maxContext    = record.MaxHeaderBytes / 2
)

// The transcoder puts these two fields in place of a log, or a group of logs, that it could not rewrite.
const (
	unreadText  protowire.Number = 1000
	unreadCause protowire.Number = 1001
)

// unread returns what the transcoder left in a message's place. The cause is empty for any other message.
func (d *decoder) unread(message []byte) (text []byte, cause string) {
	m := protoscan.Message{Rest: message}
	if !d.transcoded || !m.Next() || m.Number != unreadText {
		return nil, ""
	}
	text = m.Bytes
	m.Next()
	return text, string(m.Bytes)
}

// keepGroup keeps a whole ResourceLogs or ScopeLogs, if what its logs share is at fault, and reports whether it did.
func (d *decoder) keepGroup(group []byte, owner *members) (kept bool, err error) {
	text, cause := d.unread(group)
	if cause == "" {
		if !d.keeping || owner.fault == noFault {
			return false, nil
		}
		text, cause = group, "a group of logs, as protobuf, whose scope or resource "+owner.fault.String()
	}
	d.noteKept(cause)
	return true, ingest.Keep(text, cause, d.emit)
}

// keepLog keeps a log as it was sent, with its scope and resource in a header, or if they are large in a record before it.
func (d *decoder) keepLog(log []byte, cause string) error {
	d.noteKept(cause)
	context := asObject(slices.Concat(d.scope.text, d.resource.text))
	if len(context) <= maxContext {
		meta := record.AppendHeader(nil, record.MetaHeader{Name: []byte(contextHeader), Value: context})
		return ingest.KeepWith(nil, meta, log, cause, d.emit)
	}
	if err := ingest.Keep(context, "the scope and resource of the next log", d.emit); err != nil {
		return err
	}
	return ingest.Keep(log, cause, d.emit)
}

func (d *decoder) noteKept(cause string) {
	d.count++
	if d.rejected.Cause == "" {
		d.rejected.Cause = fmt.Sprintf("log %d was stored with the header %s: %s", d.count, ingest.InvalidHeader, cause)
	}
}
