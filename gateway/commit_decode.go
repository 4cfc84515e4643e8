package gateway

import (
	"bytes"
	"encoding/json"

	"github.com/weir/weir/internal/api"
)

const (
	// fewEntries is how many entries a commit's lists may have and take little memory, however short they are.
	fewEntries = 100_000
	// No valid record is shorter than {"body":1}, and no valid entry of offsets or reject is shorter than shortestPlace.
	shortestRecord = 10
	shortestPlace  = len(`{"topic":"a","partition":1,"offset":1}`)
)

// decodeCommit first refuses lists of countless tiny entries, which would take many times the body's size in memory.
func decodeCommit(body []byte, into *api.CommitRequest) error {
	body, err := asUTF8(body)
	if err != nil {
		return err
	}
	if bytes.Count(body, []byte(",")) > fewEntries {
		if err := checkEntries(body); err != nil {
			return err
		}
	}
	return decodeObject(body, into)
}

func checkEntries(body []byte) error {
	var lists struct {
		Offsets, Reject entryCount
		Writes          writeList
	}
	_ = json.Unmarshal(body, &lists) // decodeObject explains what is wrong.
	if lists.Writes.length > api.MaxCommitWrites {
		return api.Errorf(api.InvalidArgument, "writes has %d entries; the most is %d", lists.Writes.length, api.MaxCommitWrites)
	}
	places, records := int(lists.Offsets+lists.Reject), int(lists.Writes.entries)
	if places+records > fewEntries && places*shortestPlace+records*shortestRecord > len(body) {
		return api.Errorf(api.InvalidArgument, "offsets, reject, writes and records have %d entries, which are too short to be valid; "+
			"give each its fields", places+records)
	}
	return nil
}

// entryCount counts the entries of JSON lists, and keeps none.
type entryCount int

// UnmarshalJSON never fails, so that the lists after a bad one are counted too.
func (n *entryCount) UnmarshalJSON(list []byte) error {
	var entries []struct{}
	_ = json.Unmarshal(list, &entries) // An entry that is no object is counted all the same.
	*n += entryCount(len(entries))
	return nil
}

// writeList counts writes, and what they hold.
type writeList struct {
	length  entryCount
	entries writeCount
}

// UnmarshalJSON does not look into writes that are too many, since that takes memory for each.
func (l *writeList) UnmarshalJSON(list []byte) error {
	if err := l.length.UnmarshalJSON(list); err != nil || l.length > api.MaxCommitWrites {
		return err
	}
	return l.entries.UnmarshalJSON(list)
}

// writeCount is entryCount for writes, with their records.
type writeCount entryCount

// UnmarshalJSON never fails, as entryCount's does not.
func (n *writeCount) UnmarshalJSON(list []byte) error {
	var writes []struct{ Records entryCount }
	_ = json.Unmarshal(list, &writes) // An entry that is no object is counted all the same.
	for _, w := range writes {
		*n += 1 + writeCount(w.Records)
	}
	return nil
}
