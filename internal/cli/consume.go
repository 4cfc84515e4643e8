package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

const consumeHelp = `Join a group and print a topic's records, a line each, exactly as they were written. On a terminal,
control codes are spelled out.

Records are committed only once they are printed, so after Ctrl-C, a closed pipe or a crash the
next run goes on with no gap. Each partition keeps its order. Several commands with one group
share the partitions.

A time is begin, end, now, 10m or 2d (ago), a date, RFC 3339, or UNIX seconds or milliseconds.`

// consumeHeartbeat is short, so that the partitions of a command that was killed are soon free.
const consumeHeartbeat client.Seconds = 3

func consumeCommand() *cobra.Command {
	var conn connection
	var which span
	var cfg client.ConsumerConfig
	cmd := &cobra.Command{
		Use: "consume TOPIC --group GROUP", Short: "Print a topic's records as a member of a group", Long: consumeHelp, Args: arguments,
		Example: "  weir consume logs --group archive --from begin --to now > logs.ndjson\n" +
			"  weir consume logs --group alerts --query 'op_eq(v(\"level\"), \"error\")' --json",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cfg.ConsumerGroupName == "" {
				return usagef("--group is missing; to read with no group, use 'weir tail'")
			}
			cfg.Config, err = conn.config(cmd)
			if err != nil {
				return err
			}
			return printingEnded(cmd.Context(), consume(cmd, cfg, args[0], which), which.to != "")
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&cfg.ConsumerGroupName, "group", "g", "", "`name` of the group, which is created if there is none")
	flags.StringVar(&cfg.ConsumerName, "name", "", "this consumer's `name`; made up by default")
	flags.StringVar((*string)(&cfg.Lane), "lane", "", "canary reads only the canary `lane`")
	which.addFlags(cmd, "the `time` at which a new group starts; end by default, or begin with --to")
	conn.addFlags(cmd)
	return cmd
}

func consume(cmd *cobra.Command, cfg client.ConsumerConfig, name string, which span) error {
	c, err := client.New(cfg.Config)
	if err != nil {
		return err
	}
	defer c.Close()
	topic, from, to, err := which.resolve(cmd.Context(), c, name)
	if err != nil {
		return err
	}
	if from == "" && to != "" {
		from = client.Begin
	}
	// Whatever reads a pipe may be printing on the same terminal.
	progress := newProgressBar(cmd.ErrOrStderr(), isRegularFile(cmd.OutOrStdout()), "Reading", -1, inRecords)
	defer progress.finish()

	cfg.TopicIDs, cfg.OffsetStartTime, cfg.OffsetEndTime, cfg.Query = client.TopicRefs{topic.Name}, from, to, which.query
	cfg.HeartbeatInterval, cfg.ReuseBuffers = consumeHeartbeat, true
	cfg.OnGap = func(gap client.Gap) { progress.say(describeGap(gap)) }
	var first sync.Once
	cfg.OnRegister = func(r client.Registration) {
		first.Do(func() {
			if r.Resumed && which.from != "" {
				progress.say(fmt.Sprintf("group %s goes on from its checkpoints, so --from is ignored; to move it, use 'weir group reset'",
					cfg.ConsumerGroupName))
			} else if !r.Resumed && from == "" && isTerminal(cmd.ErrOrStderr()) {
				progress.say("waiting for new records; for the older ones, start a group with --from begin")
			}
		})
	}
	printer := newRecordPrinter(cmd.OutOrStdout(), which.json)
	return client.Consume(cmd.Context(), cfg, func(partition context.Context, records []client.Record) error {
		if err := partition.Err(); err != nil {
			return err
		}
		// Losing the partition must not cut a line short, so only the command's end calls a write off.
		switch err := printer.print(cmd.Context(), records); {
		case errors.Is(err, context.Canceled):
			return err
		case err != nil:
			return client.Stop(err)
		}
		progress.add(len(records))
		return nil
	})
}

func isRegularFile(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
