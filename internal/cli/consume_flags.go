package cli

import (
	"cmp"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

// consumeHeartbeat is short, so that the partitions of a command that was killed are soon free.
const consumeHeartbeat client.Seconds = 3

// consumerFlags holds a flag for each of the SDK's parameters, and the name of a file of them.
type consumerFlags struct {
	file                 string
	conn                 connection
	which                span
	group, name, lane    string
	heartbeat, fetchWait *client.Seconds
	maxBytes             *int
	maxRecords, maxTries *int
}

func (f *consumerFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.file, "config", "", "YAML or JSON `file` of the SDK's parameters; flags override it")
	flags.StringVarP(&f.group, "group", "g", "", "`name` of the group, which is created if there is none")
	flags.StringVar(&f.name, "name", "", "this consumer's `name`; made up by default")
	flags.StringVar(&f.lane, "lane", "", "canary reads only the canary `lane`")
	setting(cmd, &f.heartbeat, parseSeconds, "heartbeat-interval", "a dead consumer's partitions move after twice this `duration`; 3s by default")
	setting(cmd, &f.fetchWait, parseSeconds, "data-fetch-interval", "the `duration` for which an empty fetch waits; 2s by default")
	setting(cmd, &f.maxBytes, parseFetchSize, "max-fetch-log-group-size", "the largest `size` of a fetch; 2MiB by default")
	setting(cmd, &f.maxRecords, parseCount, "max-records", "fetch at most `N` records at a time")
	setting(cmd, &f.maxTries, parseCount, "max-tries", "with --exec and a dead-letter topic, reject a record after `N` failures; 5 by default")
	f.which.addFlags(cmd, "the `time` at which a new group starts; end by default, or begin with --to")
	f.conn.addFlags(cmd)
}

func parseFetchSize(text string) (int, error) {
	n, err := parseBytes(text)
	return int(min(n, math.MaxInt32)), err // The service has a lower limit, and names it.
}

// resolve lays the flags over the file. The times and the query are left in the span.
func (f *consumerFlags) resolve(cmd *cobra.Command, topics []string) (cfg client.ConsumerConfig, which span, err error) {
	if f.file != "" {
		cfg, err = client.LoadConsumerConfig(f.file)
		if err != nil {
			return cfg, which, usagef("--config: %w", err)
		}
	}
	cfg.ConsumerGroupName = cmp.Or(f.group, cfg.ConsumerGroupName)
	switch {
	case cfg.ConsumerGroupName == "":
		return cfg, which, usagef("--group is missing; to read with no group, use 'weir tail'")
	case slices.Contains(topics, ""):
		return cfg, which, usagef("a TOPIC is empty")
	case len(topics) > 0:
		cfg.TopicIDs = topics
	}
	cfg.ConsumerName = cmp.Or(f.name, cfg.ConsumerName)
	cfg.Lane = cmp.Or(client.Lane(f.lane), cfg.Lane)
	override(&cfg.HeartbeatInterval, f.heartbeat)
	override(&cfg.DataFetchInterval, f.fetchWait)
	override(&cfg.MaxFetchLogGroupSize, f.maxBytes)
	override(&cfg.MaxRecords, f.maxRecords)
	override(&cfg.MaxTries, f.maxTries)
	cfg.HeartbeatInterval = cmp.Or(cfg.HeartbeatInterval, consumeHeartbeat)

	which = f.which
	which.from = cmp.Or(which.from, string(cfg.OffsetStartTime))
	which.to = cmp.Or(which.to, string(cfg.OffsetEndTime))
	if !cmd.Flags().Changed("query") {
		which.query = cfg.Query
	}

	conn := f.conn
	conn.flags = conn.flags.over(profile{
		Endpoint: cfg.Endpoint, Key: cfg.Key, Region: cfg.Region, Logset: cfg.LogsetID, CA: cfg.TLSCA,
		Internal: cfg.Internal && !cmd.Flags().Changed("internal"),
	})
	cfg.Config, err = conn.config(cmd)
	return cfg, which, err
}

// override sets a field from a flag, if that was given.
func override[T any](field, flag *T) {
	if flag != nil {
		*field = *flag
	}
}
