package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

const consumeHelp = `Join a group and print its topics' records, a line each, exactly as they were written. On a terminal,
control codes are spelled out. With no topic, it reads the group's.

Records are committed only once they are printed, so after Ctrl-C, a closed pipe or a crash the
next run goes on with no gap. Each partition keeps its order. Several commands with one group
share the partitions.

With --exec, each batch goes to a command's standard input, and is committed when that exits 0.
A batch that fails is tried again. If the group has a dead-letter topic, the record that fails
on its own goes there.

A time is begin, end, now, 10m or 2d (ago), a date, RFC 3339, or UNIX seconds or milliseconds.`

// consumeJob is one run of `weir consume`.
type consumeJob struct {
	cfg     client.ConsumerConfig
	which   span
	command string // of --exec

	cmd      *cobra.Command
	client   *client.Client
	progress *progressBar
}

func consumeCommand() *cobra.Command {
	var flags consumerFlags
	var command string
	cmd := &cobra.Command{
		Use: "consume [TOPIC...] --group GROUP", Short: "Print topics' records as a member of a group", Long: consumeHelp, Args: arguments,
		Example: "  weir consume logs --group archive --from begin --to now > logs.ndjson\n" +
			"  weir consume logs --group alerts --query 'op_eq(v(\"level\"), \"error\")' --json\n" +
			"  weir consume --config consumer.yaml --exec ./load.sh",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("exec") && strings.TrimSpace(command) == "" {
				return usagef("--exec is empty; give a command")
			}
			cfg, which, err := flags.resolve(cmd, args)
			if err != nil {
				return err
			}
			job := consumeJob{cfg: cfg, which: which, command: command, cmd: cmd}
			err = job.run(cmd.Context())
			return printingEnded(cmd.Context(), err, job.cfg.OffsetEndTime != "")
		},
	}
	flags.addFlags(cmd)
	cmd.Flags().StringVar(&command, "exec", "", "give each batch to this shell `command`, and commit when it exits 0")
	return cmd
}

func (j *consumeJob) run(ctx context.Context) (err error) {
	j.client, err = client.New(j.cfg.Config)
	if err != nil {
		return err
	}
	defer j.client.Close()
	topics, err := j.topics(ctx)
	if err != nil {
		return err
	}
	j.cfg.OffsetStartTime, j.cfg.OffsetEndTime, err = j.which.resolve(j.cmd, j.client, topics...)
	if err != nil {
		return err
	}
	if j.cfg.OffsetEndTime != "" {
		j.cfg.OffsetStartTime = cmp.Or(j.cfg.OffsetStartTime, client.Begin)
	}
	// Whatever reads a pipe may be printing on the same terminal.
	j.progress = newProgressBar(j.cmd.ErrOrStderr(), isRegularFile(j.cmd.OutOrStdout()), "Reading", -1, inRecords)
	defer j.progress.finish()

	var first sync.Once
	j.cfg.Query, j.cfg.ReuseBuffers = j.which.query, true
	j.cfg.OnRegister = func(r client.Registration) { first.Do(func() { j.explainStart(r) }) }
	j.cfg.OnGap = func(gap client.Gap) { j.progress.say(describeGap(gap)) }
	j.cfg.OnTopicsDeleted = func(names []string) error {
		return api.Errorf(api.NotFound, "topic %s was deleted while group %s read it; if it has been made again, name it to read the new one",
			strings.Join(names, ", "), j.cfg.ConsumerGroupName)
	}
	if j.command != "" {
		return client.Consume(ctx, j.cfg, j.executing())
	}
	return client.Consume(ctx, j.cfg, j.printing(ctx))
}

// topics looks up those that were named, or else the group's.
func (j *consumeJob) topics(ctx context.Context) ([]client.Topic, error) {
	names := []string(j.cfg.TopicIDs)
	if len(names) == 0 {
		group, err := j.client.Group(ctx, j.cfg.ConsumerGroupName)
		if client.CodeOf(err) == client.NotFound {
			return nil, fmt.Errorf("%w; to create the group, name its topics", err)
		}
		if err != nil {
			return nil, err
		}
		if len(group.TopicIDs) == 0 {
			return nil, api.Errorf(api.NotFound, "group %s has no topic; name one", group.Name)
		}
		names = group.TopicIDs
	}
	topics := make([]client.Topic, len(names))
	for i, name := range names {
		topic, err := j.client.Topic(ctx, name)
		if err != nil {
			return nil, err
		}
		topics[i] = topic
	}
	return topics, nil
}

func (j *consumeJob) explainStart(r client.Registration) {
	switch {
	case r.Resumed && j.cmd.Flags().Changed("from"):
		j.progress.say(fmt.Sprintf("group %s goes on from its checkpoints, so --from is ignored; to move it, use 'weir group reset'",
			j.cfg.ConsumerGroupName))
	case !r.Resumed && j.cfg.OffsetStartTime == "" && isTerminal(j.cmd.ErrOrStderr()):
		j.progress.say("waiting for new records; for the older ones, start a group with --from begin")
	}
}

func (j *consumeJob) printing(ctx context.Context) client.Handler {
	printer := newRecordPrinter(j.cmd.OutOrStdout(), j.which.json)
	return func(partition context.Context, records []client.Record) error {
		if err := partition.Err(); err != nil {
			return err
		}
		// Losing the partition must not cut a line short, so only the command's end calls a write off.
		switch err := printer.print(ctx, records); {
		case errors.Is(err, context.Canceled):
			return err
		case err != nil:
			return client.Stop(err)
		}
		j.progress.add(len(records))
		return nil
	}
}

func (j *consumeJob) executing() client.Handler {
	sink := &commandSink{
		command: j.command, json: j.which.json, out: j.cmd.OutOrStdout(), errOut: j.cmd.ErrOrStderr(), blamed: map[recordPlace]bool{},
		hasDeadLetters: func(ctx context.Context) (bool, error) {
			group, err := j.client.Group(ctx, j.cfg.ConsumerGroupName)
			return group.DeadLetter != nil, err
		},
	}
	return sink.handle
}

func isRegularFile(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
