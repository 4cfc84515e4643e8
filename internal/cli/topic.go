package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func topicCommand() *cobra.Command {
	var conn connection
	reshape := func(cmd *cobra.Command, do func(*client.Client, context.Context, string, client.PartitionID) (api.Topic, error)) *cobra.Command {
		return showing(cmd, conn.open, func(ctx context.Context, c *client.Client, args []string) (api.Topic, error) {
			partition, err := parsePartitionID(args[1])
			if err != nil {
				return api.Topic{}, err
			}
			return do(c, ctx, args[0], partition)
		}, drawTopic)
	}
	cmd := family("topic", "Manage topics and their partitions", "  weir topic create logs --partitions 4\n  weir topic show logs",
		showing(leaf("list", "List the logset's topics", "weir topic list"), conn.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.TopicList, error) {
				all, err := c.Topics(ctx)
				return api.TopicList{Topics: all}, err
			}, drawTopics),
		showing(leaf("show TOPIC", "Show a topic and its partitions", "weir topic show logs"), conn.open, byName((*client.Client).Topic), drawTopic),
		topicCreate(conn.open), topicChange(conn.open), topicCanary(conn.open),
		reshape(leaf("split TOPIC PARTITION", "Give half of a partition's keys to a new partition", "weir topic split logs 2"), (*client.Client).Split),
		reshape(leaf("merge TOPIC PARTITION", "Give a partition its right neighbour's keys", "weir topic merge logs 2"), (*client.Client).Merge),
		topicDelete(conn.open),
	)
	conn.addFlags(cmd)
	completing(conn.open, (*client.Client).Topics, func(t api.Topic) string { return t.Name }, cmd.Commands()...)
	return cmd
}

func addTopicFlags(cmd *cobra.Command, settings *api.TopicSettings) {
	setting(cmd, &settings.Retention, parseSeconds, "retention", "keep records for this `duration`; 7d for a new topic")
	setting(cmd, &settings.RetentionBytes, parseBytes, "retention-bytes", "keep at most this `size`, such as 10GiB; 0 for no limit")
	var auto api.AutoSplit
	cmd.Flags().Func("auto-split-max", "split busy partitions, up to this `number` of writable ones", func(text string) (err error) {
		settings.AutoSplit = &auto
		auto.MaxPartitions, err = parseCount(text)
		return err
	})
	const rateUsage = "a partition is busy above this `size` a second; give both as 0 to stop splitting"
	cmd.Flags().Func("auto-split-rate", rateUsage, func(text string) (err error) {
		auto.WriteBytesPerSecond, err = parseBytes(text)
		return err
	})
	cmd.MarkFlagsRequiredTogether("auto-split-max", "auto-split-rate")
}

func topicCreate(open opener) *cobra.Command {
	var settings api.TopicSettings
	cmd := leaf("create NAME", "Create a topic", "weir topic create logs --partitions 4 --retention 30d")
	setting(cmd, &settings.Partitions, parseCount, "partitions", "the `number` of partitions; 1 by default")
	addTopicFlags(cmd, &settings)
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.Topic, error) {
		settings.Name = args[0]
		return c.CreateTopic(ctx, settings)
	}, drawTopic)
}

func topicChange(open opener) *cobra.Command {
	var settings api.TopicSettings
	cmd := leaf("change TOPIC", "Change the settings that are given", "weir topic change logs --retention 12h --retention-bytes 10GiB")
	cmd.Flags().StringVar(&settings.Name, "name", "", "a new `name`; the id stays")
	addTopicFlags(cmd, &settings)
	return showing(needingAChange(cmd), open, func(ctx context.Context, c *client.Client, args []string) (api.Topic, error) {
		return c.ChangeTopic(ctx, args[0], settings)
	}, drawTopic)
}

func topicCanary(open opener) *cobra.Command {
	var settings api.CanarySettings
	cmd := leaf("canary TOPIC", "Replace a topic's canary settings, or end its canary",
		"weir topic canary logs --add 1 --percent 5\nweir topic canary logs --end")
	flags := cmd.Flags()
	marked := flags.StringSlice("partitions", nil, "`numbers` of existing partitions to put in the canary lane")
	flags.IntVar(&settings.Add, "add", 0, "the `number` of new partitions that the lane should have, in all")
	flags.Float64Var(&settings.Percent, "percent", 0, "send this `share` of keys to the lane")
	flags.StringVar(&settings.When, "when", "", "send records that match this `filter` to the lane")
	end := flags.Bool("end", false, "end the canary; no record is lost")
	for _, name := range []string{"partitions", "add", "percent", "when"} {
		cmd.MarkFlagsMutuallyExclusive("end", name)
	}
	return showing(needingAChange(cmd), open, func(ctx context.Context, c *client.Client, args []string) (api.Topic, error) {
		if *end {
			return c.EndCanary(ctx, args[0])
		}
		for _, text := range *marked {
			partition, err := parsePartitionID(text)
			if err != nil {
				return api.Topic{}, err
			}
			settings.Partitions = append(settings.Partitions, partition)
		}
		return c.SetCanary(ctx, args[0], settings)
	}, drawTopic)
}

func drawTopics(s *textOutput, list api.TopicList) {
	s.table("NAME", "PARTITIONS", "RECORDS", "SIZE", "RETENTION")
	for _, t := range list.Topics {
		var writable, records, size uint64
		for _, p := range t.Partitions {
			records, size = records+uint64(p.End-p.Start), size+p.Bytes
			if p.Status == api.Writable {
				writable++
			}
		}
		s.row(t.Name, writable, records, sizeText(size), t.Retention)
	}
}

func drawTopic(s *textOutput, t api.Topic) {
	s.field("Topic", t.Name)
	s.field("ID", t.ID)
	s.field("Retention", t.Retention)
	if t.RetentionBytes > 0 {
		s.field("Size limit", sizeText(t.RetentionBytes))
	}
	if a := t.AutoSplit; a != nil {
		s.field("Auto-split", fmt.Sprintf("above %s/s, up to %d partitions", sizeText(a.WriteBytesPerSecond), a.MaxPartitions))
	}
	if t.Canary != nil {
		s.field("Canary share", fmt.Sprintf("%g%%", t.Canary.Percent))
		s.field("Canary when", t.Canary.When)
	}
	s.table("PARTITION", "STATUS", "LANE", "START", "END", "SIZE")
	for _, p := range t.Partitions {
		s.row(p.Partition, p.Status, p.Lane, p.Start, p.End, sizeText(p.Bytes))
	}
}
