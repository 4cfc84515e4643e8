package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

const searchHelp = `Print the records whose key, headers or body hold TEXT, in order of time, and exit. Case matters.
It scans all that is retained, unless --from or --to narrows that, and joins no group.

A time is begin, end, now, 10m or 2d (ago), a date, RFC 3339, or UNIX seconds or milliseconds.`

// searchJob is one run of `weir search`.
type searchJob struct {
	which  span
	text   string
	newest bool
	limit  uint32
}

func searchCommand() *cobra.Command {
	var conn connection
	var job searchJob
	cmd := &cobra.Command{
		Use: "search TOPIC [TEXT]", Short: "Find records in a topic, by text or by filter", Long: searchHelp, Args: arguments,
		Example: "  weir search logs req-4711\n  weir search logs timeout --from 2h --newest --limit 20 --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				job.text = args[1]
			}
			c, err := conn.open(cmd)
			if err != nil {
				return err
			}
			defer c.Close()
			return printingEnded(cmd.Context(), job.run(cmd, c, args[0]), true)
		},
	}
	job.which.addFlags(cmd, "start at this `time`; begin by default")
	cmd.Flags().Lookup("to").Usage = "stop at this `time`; now by default"
	cmd.Flags().BoolVar(&job.newest, "newest", false, "print the newest records first")
	cmd.Flags().Uint32VarP(&job.limit, "limit", "n", 0, "stop after `N` records; 0 for no limit")
	conn.addFlags(cmd)
	return cmd
}

func (j *searchJob) run(cmd *cobra.Command, c *client.Client, name string) error {
	ctx := cmd.Context()
	topic, err := c.Topic(ctx, name)
	if err != nil {
		return err
	}
	from, to, err := j.which.resolve(cmd, c, topic)
	if err != nil {
		return err
	}
	request := client.SearchRequest{StartTime: cmp.Or(from, client.Begin), EndTime: to, Query: j.which.query, Text: j.text}
	if j.newest {
		request.Order = api.NewestFirst
	}
	printer := newRecordPrinter(cmd.OutOrStdout(), j.which.json)
	progress := newProgressBar(cmd.ErrOrStderr(), true, "Searching", -1, inRecords)
	defer progress.finish()

	var scanned uint64
	found := 0
	err = pages(ctx, c.Search, topic.ID, request, int(j.limit), func(page client.SearchResult) error {
		for _, gap := range page.Gaps {
			progress.say(describeGap(gap))
		}
		if len(page.Records) > 0 {
			progress.hide()
		}
		if err := printer.print(ctx, page.Records); err != nil {
			return err
		}
		found += len(page.Records)
		scanned += page.Scanned
		if !page.Done {
			progress.set(int64(scanned), int64(scanned+page.Remaining))
		}
		return nil
	})
	if err == nil && found == 0 && isTerminal(cmd.ErrOrStderr()) {
		progress.say(fmt.Sprintf("none of %d records matches", scanned))
	}
	return err
}

type searchCall func(context.Context, string, client.SearchRequest) (client.SearchResult, error)

// pages visits each page of a search until it is done, or has given limit records. A limit of 0 is none.
func pages(
	ctx context.Context, search searchCall, topic string, request client.SearchRequest, limit int, visit func(client.SearchResult) error,
) error {
	for found := 0; limit == 0 || found < limit; {
		request.Limit = api.MaxSearchLimit
		if limit > 0 {
			request.Limit = min(request.Limit, limit-found)
		}
		page, err := search(ctx, topic, request)
		if err != nil {
			return err
		}
		if err := visit(page); err != nil || page.Done {
			return err
		}
		found += len(page.Records)
		request.After = page.Next
	}
	return nil
}
