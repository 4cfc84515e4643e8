package assignstore

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/record"
)

// The fields of a group's hash. Scripts read only the plain text at the front of a value, never its JSON, because
// Lua's JSON differs between Redis and miniredis.
const (
	versionField = "v"
	notesField   = "n"

	memberField    = "m:" // name → "LEASE TIMEOUT JSON"
	deadlineField  = "d:" // name → time
	fetchField     = "f:" // name → "ID TIME"
	slotField      = "s:" // partition → "STAMP JSON"
	deliveredField = "x:" // partition → offset
)

// groupKey is the one key that a script touches, so Redis Cluster needs no hash tag to keep a script on one node.
func groupKey(group string) string { return "weir:group:" + group }

func partitionName(key record.PartitionKey) string {
	return key.Topic + "." + strconv.FormatUint(uint64(key.Partition), 10)
}

func parsePartition(name string) (record.PartitionKey, error) {
	topic, number, _ := strings.Cut(name, ".")
	n, err := strconv.ParseUint(number, 10, 32)
	return record.PartitionKey{Topic: topic, Partition: record.PartitionID(n)}, err
}

// stamp changes whenever a slot changes hands, or starts or stops moving.
func stamp(s Slot) string {
	if s.MovingTo != "" {
		return string(s.Grant) + "- "
	}
	return string(s.Grant) + "+ "
}

func encode(prefix string, v any) string {
	data, _ := json.Marshal(v) //nolint:errchkjson // The stored types hold only strings and integers.
	return prefix + string(data)
}

func decode[T any](value string) (v T, err error) {
	err = json.Unmarshal([]byte(value[max(strings.IndexByte(value, '{'), 0):]), &v)
	return v, err
}

func encodeMember(m Member) string {
	return encode(fmt.Sprintf("%s %d ", m.Lease, m.Timeout.Milliseconds()), m)
}

func parseMillis(text string) (record.Millis, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	return record.Millis(n), err
}

// readState takes in one field, if it is part of the State.
func readState(s *State, field, value string) (err error) {
	if field == notesField {
		s.Notes, err = decode[Notes](value)
	} else if name, ok := strings.CutPrefix(field, memberField); ok {
		s.Members[name], err = decode[Member](value)
	} else if name, ok := strings.CutPrefix(field, slotField); ok {
		var key record.PartitionKey
		if key, err = parsePartition(name); err == nil {
			s.Slots[key], err = decode[Slot](value)
		}
	}
	return err
}

// readRest takes in one field, if it is one of those that change beside the State.
func readRest(s *Snapshot, field, value string) (err error) {
	if name, ok := strings.CutPrefix(field, deadlineField); ok {
		s.Deadlines[name], err = parseMillis(value)
	} else if name, ok := strings.CutPrefix(field, fetchField); ok {
		_, at, _ := strings.Cut(value, " ")
		s.Fetched[name], err = parseMillis(at)
	} else if name, ok := strings.CutPrefix(field, deliveredField); ok {
		key, err := parsePartition(name)
		if err != nil {
			return err
		}
		offset, err := strconv.ParseUint(value, 10, 64)
		s.Delivered[key] = record.Offset(offset)
		return err
	}
	return err
}
