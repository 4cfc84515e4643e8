package cli

import (
	"context"
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

// followPartition is tail with --partition. A search would read the other partitions too, and be billed for them.
func (j *tailJob) followPartition(ctx context.Context, from client.Moment) error {
	i := slices.IndexFunc(j.topic.Partitions, func(p api.Partition) bool { return p.Partition == client.PartitionID(j.only) })
	if i < 0 {
		return api.Errorf(api.NotFound, "topic %s has no partition %d", j.topic.Name, j.only)
	}
	p := j.topic.Partitions[i]
	request := client.ReadRequest{StartTime: from}
	if from == "" {
		offset, err := j.startOfLast(ctx, p)
		if err != nil {
			return err
		}
		request.Offset = offset
	}
	for {
		request.Query, request.EndTime = j.which.query, j.end
		found, err := outlast(ctx, func() (client.ReadResult, error) { return j.client.Read(ctx, j.topic.ID, p.Partition, request) })
		if err != nil {
			return err
		}
		j.report(found.Gaps)
		if err := j.printer.print(ctx, found.Records); err != nil || found.Done {
			return err
		}
		request = client.ReadRequest{Offset: found.NextOffset, Wait: tailWait}
	}
}

// startOfLast returns the offset of the first of the partition's last records before the end time.
func (j *tailJob) startOfLast(ctx context.Context, p api.Partition) (client.Offset, error) {
	if j.end != "" {
		after, err := j.client.Read(ctx, j.topic.ID, p.Partition, client.ReadRequest{StartTime: j.end, MaxBytes: 1})
		if err != nil {
			return 0, err
		}
		if len(after.Records) > 0 {
			p.End = min(p.End, after.Records[0].Offset)
		}
	}
	return max(p.End-min(client.Offset(j.lines), p.End), p.Start), nil
}
