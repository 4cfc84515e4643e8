package gateway

import (
	"bytes"
	"encoding/json"

	"github.com/weir/weir/internal/api"
)

const (
	// fewEntries is how many entries a commit's lists may have and take little memory, however short they are.
	fewEntries = 100_000
	// shortestEntry is the length of {"body":1}. No valid entry of any of the lists is shorter.
	shortestEntry = 10
)

// decodeCommit first refuses lists of countless tiny entries, which would take many times the body's size in memory.
func decodeCommit(body []byte, into *api.CommitRequest) error {
	body, err := asUTF8(body)
	if err != nil {
		return err
	}
	if bytes.Count(body, []byte(",")) > fewEntries {
		var lists struct {
			Offsets, Reject entryCount
			Writes          writeCount
		}
		_ = json.Unmarshal(body, &lists) // decodeObject explains what is wrong.
		if n := int(lists.Offsets+lists.Reject) + int(lists.Writes); n > max(fewEntries, len(body)/shortestEntry) {
			return api.Errorf(api.InvalidArgument, "offsets, reject, writes and records have %d entries, which are too short to be valid; "+
				"give each its fields", n)
		}
	}
	return decodeObject(body, into)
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
