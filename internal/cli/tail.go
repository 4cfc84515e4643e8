package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

const tailHelp = `Print a topic's last records, and then new ones as they arrive, until Ctrl-C or --to. It joins no
group and commits nothing. With --query, it starts with those of each partition's last records
that pass.

A time is begin, end, now, 10m or 2d (ago), a date, RFC 3339, or UNIX seconds or milliseconds.`

const (
	maxTailLines = 10_000 // they are held in memory, to be put in order
	tailWait     = 2 * time.Second
	tailBytes    = 256 << 10 // in a read, of which every partition may have one
)

// tailJob is one run of `weir tail`.
type tailJob struct {
	which span
	lines uint64
	only  uint32

	cmd     *cobra.Command
	client  *client.Client
	printer *recordPrinter
	topic   client.Topic
	end     client.Moment
}

func tailCommand() *cobra.Command {
	var conn connection
	var job tailJob
	cmd := &cobra.Command{
		Use: "tail TOPIC", Short: "Watch a topic's records, with no group", Long: tailHelp, Args: arguments,
		Example: "  weir tail logs\n  weir tail logs -n 100 --to now\n  weir tail logs --from 10m --query 'op_eq(v(\"level\"), \"error\")'",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if job.lines > maxTailLines {
				return usagef("--lines is %d, and the most is %d; for more, give --from", job.lines, maxTailLines)
			}
			job.client, err = conn.open(cmd)
			if err != nil {
				return err
			}
			defer job.client.Close()
			job.cmd, job.printer = cmd, newRecordPrinter(cmd.OutOrStdout(), job.which.json)
			return printingEnded(cmd.Context(), job.run(cmd.Context(), args[0]), job.which.to != "")
		},
	}
	cmd.Flags().Uint64VarP(&job.lines, "lines", "n", 10, "start with the last `N` records")
	cmd.Flags().Uint32Var(&job.only, "partition", 0, "read only this `partition`")
	job.which.addFlags(cmd, "start at this `time`, and not with the last records")
	cmd.MarkFlagsMutuallyExclusive("lines", "from")
	conn.addFlags(cmd)
	return cmd
}

func (j *tailJob) run(ctx context.Context, name string) (err error) {
	var from client.Moment
	j.topic, from, j.end, err = j.which.resolve(ctx, j.client, name)
	if err != nil {
		return err
	}
	partitions := j.chosen(j.topic)
	if len(partitions) == 0 {
		return api.Errorf(api.NotFound, "topic %s has no partition %d", j.topic.Name, j.only)
	}
	starts := map[client.PartitionID]client.ReadRequest{}
	for _, p := range partitions {
		starts[p.Partition] = client.ReadRequest{StartTime: from}
	}
	if from == "" {
		err = j.printLast(ctx, partitions, starts)
	} else if from != client.End {
		err = j.printBacklog(ctx, partitions, starts)
	}
	if err != nil {
		return err
	}
	return j.followAll(ctx, partitions, starts)
}

func (j *tailJob) chosen(topic client.Topic) []api.Partition {
	return slices.DeleteFunc(topic.Partitions, func(p api.Partition) bool { return j.only != 0 && p.Partition != client.PartitionID(j.only) })
}

// printLast prints the newest records in the order of their arrival, and moves each start past them.
func (j *tailJob) printLast(ctx context.Context, partitions []api.Partition, starts map[client.PartitionID]client.ReadRequest) error {
	var last []client.Record
	for _, p := range partitions {
		if j.end != "" {
			after, err := j.client.Read(ctx, j.topic.ID, p.Partition, client.ReadRequest{StartTime: j.end, MaxBytes: 1})
			if err != nil {
				return err
			}
			if len(after.Records) > 0 {
				p.End = min(p.End, after.Records[0].Offset)
			}
		}
		next := max(p.End-min(client.Offset(j.lines), p.End), p.Start)
		for next < p.End {
			found, err := j.client.Read(ctx, j.topic.ID, p.Partition, client.ReadRequest{Offset: next, Query: j.which.query, EndTime: j.end})
			if err != nil {
				return err
			}
			last = append(last, slices.DeleteFunc(found.Records, func(r client.Record) bool { return r.Offset >= p.End })...)
			if found.NextOffset <= next {
				break
			}
			next = found.NextOffset
		}
		starts[p.Partition] = client.ReadRequest{Offset: p.End}
		slices.SortStableFunc(last, func(a, b client.Record) int { return a.Time.Compare(b.Time) })
		last = slices.Delete(last, 0, max(len(last)-int(j.lines), 0)) //nolint:gosec // It is at most maxTailLines.
	}
	return j.printer.print(ctx, last)
}

// printBacklog merges what the partitions hold by time of arrival, which keeps the order of a key that has moved between
// them. It moves each start past what it printed.
func (j *tailJob) printBacklog(ctx context.Context, partitions []api.Partition, starts map[client.PartitionID]client.ReadRequest) error {
	held, drained := make([][]client.Record, len(partitions)), make([]bool, len(partitions))
	for {
		for i, p := range partitions {
			for len(held[i]) == 0 && !drained[i] {
				found, err := j.read(ctx, p.Partition, starts[p.Partition])
				if err != nil {
					return err
				}
				starts[p.Partition] = client.ReadRequest{Offset: found.NextOffset}
				held[i], drained[i] = found.Records, found.Done || found.NextOffset >= p.End
			}
		}
		// Records are taken until a partition runs out, since its next ones may be the oldest.
		var merged []client.Record
		for more := true; more; {
			oldest := -1
			for i, records := range held {
				if len(records) > 0 && (oldest < 0 || records[0].Time.Before(held[oldest][0].Time)) {
					oldest = i
				}
			}
			if oldest < 0 {
				return nil
			}
			merged, held[oldest] = append(merged, held[oldest][0]), held[oldest][1:]
			more = len(held[oldest]) > 0
		}
		if err := j.printer.print(ctx, merged); err != nil {
			return err
		}
	}
}

// followAll reads the partitions at once, and takes up those that appear.
func (j *tailJob) followAll(ctx context.Context, partitions []api.Partition, starts map[client.PartitionID]client.ReadRequest) error {
	readers, ctx := errgroup.WithContext(ctx)
	finished, running := make(chan struct{}), 0
	start := func(id client.PartitionID, from client.ReadRequest) {
		starts[id], running = from, running+1
		readers.Go(func() error {
			if err := j.follow(ctx, id, from); err != nil {
				return err
			}
			select {
			case finished <- struct{}{}:
			case <-ctx.Done():
			}
			return nil
		})
	}
	readers.Go(func() error {
		for _, p := range partitions {
			start(p.Partition, starts[p.Partition])
		}
		for {
			if running > 0 {
				select {
				case <-finished:
					running--
					if running > 0 {
						continue
					}
				case <-time.After(tailWait):
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			topic, err := outlast(ctx, func() (client.Topic, error) { return j.client.Topic(ctx, j.topic.ID) })
			for _, p := range j.chosen(topic) {
				if _, known := starts[p.Partition]; !known {
					start(p.Partition, client.ReadRequest{StartTime: client.Begin})
				}
			}
			if err != nil || running == 0 {
				return err
			}
		}
	})
	return readers.Wait()
}

// follow prints a partition up to the end time, if there is one.
func (j *tailJob) follow(ctx context.Context, id client.PartitionID, from client.ReadRequest) error {
	for {
		found, err := j.read(ctx, id, from)
		if err != nil {
			return err
		}
		if err := j.printer.print(ctx, found.Records); err != nil || found.Done {
			return err
		}
		from = client.ReadRequest{Offset: found.NextOffset, Wait: api.SecondsOf(tailWait)}
	}
}

func (j *tailJob) read(ctx context.Context, id client.PartitionID, from client.ReadRequest) (client.ReadResult, error) {
	from.Query, from.EndTime, from.MaxBytes = j.which.query, j.end, tailBytes
	found, err := outlast(ctx, func() (client.ReadResult, error) { return j.client.Read(ctx, j.topic.ID, id, from) })
	for _, gap := range found.Gaps {
		j.cmd.PrintErrln("weir:", describeGap(gap))
	}
	return found, err
}

// outlast repeats a call for as long as the service is away.
func outlast[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for {
		result, err := call()
		if code := client.CodeOf(err); code != client.Unavailable && code != client.RateLimited {
			return result, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}
