package format1

import (
	"context"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// List returns the partitions of a region that have a stream, or had one that has been lost.
func List(ctx context.Context, conn *broker.Conn, region string) ([]record.PartitionKey, error) {
	names, err := conn.Logs(ctx)
	if err != nil {
		return nil, err
	}
	var keys []record.PartitionKey
	for _, name := range names {
		partition, inRegion := strings.CutPrefix(name, region+"_")
		key, valid := ParseKey(partition, "_")
		if inRegion && valid {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// ParseKey reads a topic's id and a partition's number, with a separator between them.
func ParseKey(text, separator string) (key record.PartitionKey, valid bool) {
	topic, number, _ := strings.Cut(text, separator)
	n, err := strconv.ParseUint(number, 10, 32)
	return record.PartitionKey{Topic: topic, Partition: record.PartitionID(n)}, err == nil && n > 0
}
