package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

func groupCommand() *cobra.Command {
	var conn connection
	cmd := family("group", "Manage consumer groups, and see their progress", "  weir group show indexer\n  weir group reset indexer --to 10m",
		showing(leaf("list", "List the logset's groups", "weir group list"), conn.open,
			func(ctx context.Context, c *client.Client, _ []string) (api.GroupList, error) {
				all, err := c.Groups(ctx)
				return api.GroupList{Groups: all}, err
			}, drawGroups),
		showing(leaf("show GROUP", "Show a group's consumers, partitions and lag", "weir group show indexer --json"), conn.open,
			byName((*client.Client).Group), drawGroup),
		groupCreate(conn.open), groupChange(conn.open), groupStatus(conn.open), groupReset(conn.open), groupDialTest(conn.open),
		groupRedrive(conn.open),
		deleting(leaf("delete GROUP", "Delete a group and its checkpoints", "weir group delete indexer"), conn.open,
			"delete it even if it has live consumers", (*client.Client).DeleteGroup),
	)
	conn.addFlags(cmd)
	completing(conn.open, (*client.Client).Groups, func(g api.Group) string { return g.Name }, cmd.Commands()...)
	return cmd
}

func addGroupFlags(cmd *cobra.Command, settings *api.GroupSettings) {
	flags := cmd.Flags()
	flags.StringSliceVar((*[]string)(&settings.TopicIDs), "topics", nil, "`names` or ids of all the topics that it reads")
	flags.StringVar(&settings.Strategy, "strategy", "", "the `strategy` that shares out partitions: sticky (a new group's) or range")
	flags.StringVar((*string)(&settings.CanaryFallback), "canary-fallback", "",
		"the `policy` while no canary consumer is alive: default lends its partitions, hold leaves them unread")
	boolSetting(cmd, &settings.Ordered, "ordered", "keep each key's order across splits and merges, as a new group does; or --ordered=false")
	boolSetting(cmd, &settings.AllowMixedSettings, "allow-mixed-settings", "let consumers differ in their query and end time")
	setting(cmd, &settings.DrainTimeout, parseSeconds, "drain-timeout",
		"the `duration` for which a moving partition waits for a commit; 0 for the default")
}

func groupCreate(open opener) *cobra.Command {
	var settings api.GroupSettings
	cmd := leaf("create NAME", "Create a group before its first consumer does", "weir group create indexer --topics logs,audit --from begin")
	addGroupFlags(cmd, &settings)
	var dead deadLetterFlags
	dead.addFlags(cmd)
	from := cmd.Flags().String("from", "", "the `time` to start at: begin, end, 10m, a date; the first consumer's choice by default")
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (_ api.GroupPage, err error) {
		settings.OffsetStartTime, err = api.ParseMoment("--from", *from, time.Now())
		if err != nil {
			return api.GroupPage{}, err
		}
		settings.DeadLetter, err = dead.over(nil)
		if err != nil {
			return api.GroupPage{}, err
		}
		settings.Name = args[0]
		return c.CreateGroup(ctx, settings)
	}, drawGroup)
}

func groupChange(open opener) *cobra.Command {
	var settings api.GroupSettings
	cmd := leaf("change GROUP", "Change the settings that are given, while consumers run", "weir group change indexer --topics logs --strategy range")
	addGroupFlags(cmd, &settings)
	var dead deadLetterFlags
	dead.addFlags(cmd)
	return showing(needingAChange(cmd), open, func(ctx context.Context, c *client.Client, args []string) (api.GroupPage, error) {
		if dead.given() {
			group, err := c.Group(ctx, args[0])
			if err != nil {
				return group, err
			}
			settings.DeadLetter, err = dead.over(group.DeadLetter)
			if err != nil {
				return group, err
			}
		}
		return c.ChangeGroup(ctx, args[0], settings)
	}, drawGroup)
}

func groupStatus(open opener) *cobra.Command {
	timeout := new(api.Seconds)
	cmd := leaf("status GROUP", "Ask each live consumer where it is now", "weir group status indexer --timeout 5s")
	setting(cmd, &timeout, parseSeconds, "timeout", "wait for answers for this `duration`; 2s by default")
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.GroupStatus, error) {
		return c.GroupStatus(ctx, args[0], timeout.Duration())
	}, func(s *textOutput, status api.GroupStatus) {
		s.table("CONSUMER", "ANSWERED", "REPORTED", "TOPIC", "PARTITION", "OFFSET")
		for _, c := range status.Consumers {
			for _, at := range c.Offsets {
				s.row(c.Name, c.Answered, c.ReportedAt, at.Topic, at.Partition, at.Offset)
			}
			if len(c.Offsets) == 0 {
				s.row(c.Name, c.Answered, c.ReportedAt, "", "", "")
			}
		}
		if len(status.Consumers) == 0 {
			s.note("The group has no live consumer.")
		}
	})
}

func groupReset(open opener) *cobra.Command {
	var request api.ResetRequest
	cmd := leaf("reset GROUP", "Move a group's checkpoints, to replay or to skip",
		"weir group reset indexer --to 10m --dry-run\nweir group reset indexer --offset logs/2=1500")
	flags := cmd.Flags()
	to := flags.String("to", "", "move every partition to this `time`: begin, end, 10m, a date")
	offsets := flags.StringSlice("offset", nil, "move one partition, as `TOPIC/PARTITION=OFFSET`; may be repeated")
	flags.BoolVar(&request.DryRun, "dry-run", false, "show the moves, and make none")
	cmd.MarkFlagsOneRequired("to", "offset")
	cmd.MarkFlagsMutuallyExclusive("to", "offset")
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (none api.ResetReply, err error) {
		request.To, err = api.ParseMoment("--to", *to, time.Now())
		if err != nil {
			return none, err
		}
		for _, text := range *offsets {
			at, err := parsePosition(text)
			if err != nil {
				return none, err
			}
			request.Offsets = append(request.Offsets, at)
		}
		return c.ResetGroup(ctx, args[0], request)
	}, func(s *textOutput, reply api.ResetReply) {
		s.table("TOPIC", "PARTITION", "FROM", "TO")
		for _, p := range reply.Partitions {
			s.row(p.Topic, p.Partition, p.From, p.To)
		}
		if request.DryRun {
			s.note("A dry run: nothing was moved.")
		}
	})
}

func parsePosition(text string) (at api.Position, err error) {
	place, number, _ := strings.Cut(text, "=")
	topic, partition, found := strings.Cut(place, "/")
	offset, err := strconv.ParseUint(number, 10, 63)
	if !found || err != nil {
		return at, usagef("--offset %q is not TOPIC/PARTITION=OFFSET, such as logs/2=1500", text)
	}
	at.Topic, at.Offset = topic, record.Offset(offset)
	at.Partition, err = parsePartitionID(partition)
	return at, err
}

// dialReport counts the sample, whose records are for `weir tail` to print.
type dialReport struct {
	client.DialResult
	Sampled int `json:"sampled"`
}

func groupDialTest(open opener) *cobra.Command {
	var result client.DialResult
	cmd := leaf("dial-test GROUP", "Check that a group can read each partition, committing nothing; exits 1 if not", "weir group dial-test indexer")
	cmd.PostRunE = func(_ *cobra.Command, args []string) error {
		if !result.OK {
			return fmt.Errorf("group %s failed the dial test", args[0])
		}
		return nil
	}
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (_ dialReport, err error) {
		result, err = c.DialTest(ctx, args[0])
		return dialReport{result, len(result.Records)}, err
	}, func(s *textOutput, r dialReport) {
		s.table("TOPIC", "PARTITION", "OK", "LATENCY", "ERROR")
		for _, c := range r.Checks {
			s.row(c.Topic, c.Partition, c.OK, fmt.Sprintf("%.1fms", c.LatencyMS), c.Error)
		}
		s.note("Records sampled: %d.", r.Sampled)
	})
}
