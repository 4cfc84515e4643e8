package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

const tailHelp = `Print a topic's last records, and then new ones as they arrive, until Ctrl-C or --to. It joins no
group and commits nothing. With --query, it starts with the last records that pass.

A time is begin, end, now, 10m or 2d (ago), a date, RFC 3339, or UNIX seconds or milliseconds.`

const (
	maxTailLines                = 10_000 // they are held in memory, to be put in order
	tailWait     client.Seconds = 20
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
			err = job.run(cmd.Context(), args[0])
			return printingEnded(cmd.Context(), err, job.end != "")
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
	j.topic, err = j.client.Topic(ctx, name)
	if err != nil {
		return err
	}
	var from client.Moment
	from, j.end, err = j.which.resolve(j.cmd, j.client, j.topic)
	switch {
	case err != nil:
		return err
	case j.only != 0:
		return j.followPartition(ctx, from)
	case from == "" && j.lines > 0:
		from, err = j.printLast(ctx)
		if err != nil {
			return err
		}
	}
	return j.follow(ctx, cmp.Or(from, client.End))
}

// printLast prints the newest records in the order of their arrival, and returns the time from which later ones come.
func (j *tailJob) printLast(ctx context.Context) (client.Moment, error) {
	var last []client.Record
	var asOf client.Moment
	request := client.SearchRequest{Order: api.NewestFirst, EndTime: j.end, Query: j.which.query}
	err := pages(ctx, j.search, j.topic.ID, request, int(j.lines), func(page client.SearchResult) error {
		j.report(page.Gaps)
		last = append(last, page.Records...)
		asOf = cmp.Or(asOf, api.At(page.AsOf))
		return nil
	})
	if err != nil {
		return "", err
	}
	slices.Reverse(last)
	return asOf, j.printer.print(ctx, last)
}

// follow prints the records from a time, up to the end time if there is one.
func (j *tailJob) follow(ctx context.Context, from client.Moment) error {
	request := client.SearchRequest{StartTime: from, EndTime: j.end, Query: j.which.query, Limit: api.MaxSearchLimit}
	for {
		page, err := j.search(ctx, j.topic.ID, request)
		if err != nil {
			return err
		}
		j.report(page.Gaps)
		if err := j.printer.print(ctx, page.Records); err != nil || page.Done && j.end != "" {
			return err
		}
		// The first call does not wait, so that a start at the end is fixed before any call has to be repeated.
		request.After, request.Wait = page.Next, tailWait
	}
}

func (j *tailJob) search(ctx context.Context, topic string, request client.SearchRequest) (client.SearchResult, error) {
	return outlast(ctx, func() (client.SearchResult, error) { return j.client.Search(ctx, topic, request) })
}

func (j *tailJob) report(gaps []client.Gap) {
	for _, gap := range gaps {
		j.cmd.PrintErrln("weir:", describeGap(gap))
	}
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
