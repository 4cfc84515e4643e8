package otlp

import (
	"maps"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the protobuf fields, by message. ResourceLogs and ScopeLogs have the same shape, a group.
const (
	requestGroup protowire.Number = 1

	groupOwner     protowire.Number = 1 // a Resource, or an InstrumentationScope
	groupItem      protowire.Number = 2 // a ScopeLogs, or a LogRecord
	groupSchemaURL protowire.Number = 3

	resourceAttribute protowire.Number = 1

	scopeName      protowire.Number = 1
	scopeVersion   protowire.Number = 2
	scopeAttribute protowire.Number = 3

	logTime           protowire.Number = 1
	logSeverityNumber protowire.Number = 2
	logSeverityText   protowire.Number = 3
	logBody           protowire.Number = 5
	logAttribute      protowire.Number = 6
	logDropped        protowire.Number = 7
	logFlags          protowire.Number = 8
	logTraceID        protowire.Number = 9
	logSpanID         protowire.Number = 10
	logObservedTime   protowire.Number = 11
	logEventName      protowire.Number = 12

	anyString protowire.Number = 1
	anyBool   protowire.Number = 2
	anyInt    protowire.Number = 3
	anyDouble protowire.Number = 4
	anyArray  protowire.Number = 5
	anyMap    protowire.Number = 6
	anyBytes  protowire.Number = 7

	listItem protowire.Number = 1 // of an ArrayValue or a KeyValueList

	pairKey   protowire.Number = 1
	pairValue protowire.Number = 2
)

// kind is the type of a field's value, named as an error would describe it.
type kind string

const (
	text     kind = "a string"
	hexBytes kind = "a string of hex digits"
	rawBytes kind = "a string of base64"
	boolean  kind = "true or false"
	integer  kind = "a whole number"
	nanos    kind = "a time in UNIX nanoseconds"
	bits     kind = "a whole number of 32 bits"
	double   kind = "a number"
	message  kind = "an object"
	messages kind = "a list of objects"
)

// schema gives the fields of a message by their names in JSON.
type schema map[string]field

type field struct {
	number protowire.Number
	kind   kind
	of     schema
}

func (f field) isLog() bool { return f.of["timeUnixNano"].kind != "" }

// isGroup reports whether the field holds ResourceLogs or ScopeLogs.
func (f field) isGroup() bool { return f.of["schemaUrl"].kind != "" }

// requestSchema also has the names in snake case, and those that scopes once had. To pass over them as unknown would
// acknowledge logs and lose them.
var requestSchema = func() schema {
	value := schema{
		"stringValue": {anyString, text, nil}, "boolValue": {anyBool, boolean, nil}, "intValue": {anyInt, integer, nil},
		"doubleValue": {anyDouble, double, nil}, "bytesValue": {anyBytes, rawBytes, nil},
	}
	pair := schema{"key": {pairKey, text, nil}, "value": {pairValue, message, value}}
	value["arrayValue"] = field{anyArray, message, schema{"values": {listItem, messages, value}}}
	value["kvlistValue"] = field{anyMap, message, schema{"values": {listItem, messages, pair}}}
	log := schema{
		"timeUnixNano": {logTime, nanos, nil}, "observedTimeUnixNano": {logObservedTime, nanos, nil},
		"severityNumber": {logSeverityNumber, integer, nil}, "severityText": {logSeverityText, text, nil},
		"eventName": {logEventName, text, nil}, "body": {logBody, message, value},
		"attributes": {logAttribute, messages, pair}, "droppedAttributesCount": {logDropped, integer, nil},
		"traceId": {logTraceID, hexBytes, nil}, "spanId": {logSpanID, hexBytes, nil}, "flags": {logFlags, bits, nil},
	}
	scope := schema{"name": {scopeName, text, nil}, "version": {scopeVersion, text, nil}, "attributes": {scopeAttribute, messages, pair}}
	scopeLogs := schema{
		"scope": {groupOwner, message, scope}, "logRecords": {groupItem, messages, log}, "schemaUrl": {groupSchemaURL, text, nil},
		"instrumentationLibrary": {groupOwner, message, scope},
	}
	request := schema{"resourceLogs": {requestGroup, messages, schema{
		"resource":  {groupOwner, message, schema{"attributes": {resourceAttribute, messages, pair}}},
		"scopeLogs": {groupItem, messages, scopeLogs}, "schemaUrl": {groupSchemaURL, text, nil},
		"instrumentationLibraryLogs": {groupItem, messages, scopeLogs},
	}}}
	for _, s := range []schema{request, request["resourceLogs"].of, scopeLogs, log, value} {
		for name, f := range maps.Clone(s) {
			s[strings.ToLower(capital.ReplaceAllString(name, "_$0"))] = f
		}
	}
	return request
}()

var capital = regexp.MustCompile(`[A-Z]`)
