package cli

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/filter"
)

// readsAtOnce bounds the calls that look at a topic's partitions.
const readsAtOnce = 8

// span holds the flags that say which records to print, and how.
type span struct {
	from, to, query string
	json            bool
}

func (s *span) addFlags(cmd *cobra.Command, fromHelp string) {
	flags := cmd.Flags()
	flags.StringVar(&s.from, "from", "", fromHelp)
	flags.StringVar(&s.to, "to", "", "stop at this `time`, such as now; by default, go on until Ctrl-C")
	flags.StringVarP(&s.query, "query", "q", "", "print only the records that this `filter` passes")
	flags.BoolVar(&s.json, "json", false, "print each record in a JSON object, with its partition, offset and time")
}

// resolve reads the times, of which either may be empty, and warns of a query that is likely a mistake.
func (s *span) resolve(cmd *cobra.Command, c *client.Client, topics ...client.Topic) (from, to client.Moment, err error) {
	// The service judges a query that does not compile here, since it may be newer than this program.
	if f, err := filter.Compile(s.query); err == nil && f.Warning() != "" {
		cmd.PrintErrln("weir:", f.Warning())
	}
	now := time.Now()
	from, err = api.ParseMoment("--from", s.from, now)
	if err != nil {
		return "", "", err
	}
	to, err = api.ParseMoment("--to", s.to, now)
	if err != nil {
		return "", "", err
	}
	if to == client.Begin {
		return "", "", usagef("--to begin leaves nothing to print; give now, or a time")
	}
	start, _ := from.Time("") // It is zero unless it is a time.
	if end, err := to.Time(""); err == nil && end < start {
		return "", "", usagef("--to %s is before --from %s; swap them", s.to, s.from)
	}
	if to == client.End || strings.TrimSpace(s.to) == "now" {
		to, err = afterNewest(cmd.Context(), c, now, topics...)
	}
	return from, to, err
}

// afterNewest returns an end that takes in every acknowledged record. An end is exclusive, and records bear the
// service's clock, which may be ahead of this one.
func afterNewest(ctx context.Context, c *client.Client, newest time.Time, topics ...client.Topic) (client.Moment, error) {
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for _, topic := range topics {
		for _, p := range topic.Partitions {
			if p.End <= p.Start {
				continue
			}
			reads.Go(func() error {
				last, err := c.Read(ctx, topic.ID, p.Partition, client.ReadRequest{Offset: p.End - 1, MaxBytes: 1})
				mu.Lock()
				defer mu.Unlock()
				if len(last.Records) > 0 && last.Records[0].Time.After(newest) {
					newest = last.Records[0].Time
				}
				return err
			})
		}
	}
	err := reads.Wait()
	return client.At(newest.Add(time.Millisecond)), err
}
