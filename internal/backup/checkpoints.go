package backup

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// checkpointKey names a group's checkpoint in a partition.
type checkpointKey struct {
	group string
	log.Key
}

// String is the key in a region's table of checkpoints.
func (k checkpointKey) String() string { return fmt.Sprintf("%s.%s.%d", k.group, k.Topic, k.Partition) }

func parseCheckpointKey(text string) (checkpointKey, error) {
	group, rest, _ := strings.Cut(text, ".")
	topic, number, _ := strings.Cut(rest, ".")
	partition, err := strconv.ParseUint(number, 10, 16)
	return checkpointKey{group, log.Key{Topic: topic, Partition: record.PartitionID(partition)}}, err
}

// checkpoints are a region's, with only their offsets and epochs.
type checkpoints map[checkpointKey]groupstate.Checkpoint

// endFunc returns the next offset of a restored partition.
type endFunc = func(log.Key) record.Offset

// readCheckpoints returns the archive's checkpoints of the groups and partitions that it has.
func (r *restore) readCheckpoints(region string, l layout) (checkpoints, error) {
	found := checkpoints{}
	return found, r.entries(region+checkpointsSuffix, func(text string, value []byte) error {
		key, err := parseCheckpointKey(text)
		if err != nil {
			return err
		}
		if l.groups[key.group] == nil || key.Partition < 1 || int(key.Partition) > l.partitions(key.Topic) {
			return nil
		}
		cp, err := r.decodeCheckpoint(value)
		found[key] = cp
		return err
	})
}

func (r *restore) decodeCheckpoint(value []byte) (groupstate.Checkpoint, error) {
	if r.Version == snapshotsVersion {
		var cp assignstore.Checkpoint
		err := json.Unmarshal(value, &cp)
		return groupstate.Checkpoint{Offset: cp.Offset, Epoch: cp.Epoch}, err
	}
	const anyRevision = 1
	return groupstate.DecodeCheckpoint(string(value), anyRevision)
}

// fenced puts each checkpoint into a new tenure that nobody holds, and no further than its partition's end.
//
// The source went on issuing cursors after the backup, for offsets that will now name other records. Raising epochs by
// the time in milliseconds puts them beyond any that it reached, and beyond those of an earlier restore of this archive.
func (archived checkpoints) fenced(l layout, end endFunc) checkpoints {
	raise := groupstate.Epoch(record.Now())
	fenced := checkpoints{}
	// A partition that was first taken after the backup needs the fence too. With no offset, the group's start applies.
	for id, g := range l.groups {
		for _, topic := range g.Topics {
			for i := range l.partitions(topic) {
				fenced[checkpointKey{id, log.Key{Topic: topic, Partition: record.PartitionID(i + 1)}}] = groupstate.Checkpoint{Epoch: raise}
			}
		}
	}
	for key, cp := range archived {
		fenced[key] = groupstate.Checkpoint{
			Offset: min(cp.Offset, end(key.Key)), Epoch: cp.Epoch + raise, EarlierCommit: cp.LastCommit(), EndTime: cp.EndTime,
		}
	}
	return fenced
}
