package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// At is the Moment for t.
func At(t time.Time) Moment { return api.At(record.Millis(t.UnixMilli())) }

// ConsumerConfig is a consumer's settings. Zero values mean the defaults. [LoadConsumerConfig] reads one from a file.
type ConsumerConfig struct {
	Config

	// ConsumerGroupName is required. The group is created if there is none.
	ConsumerGroupName string `json:"consumer_group_name"`
	// ConsumerName defaults to the host's name and a random suffix. With a fixed one, a process that restarts takes its
	// partitions back at once; two processes must never share it.
	ConsumerName string `json:"consumer_name,omitempty"`
	// TopicIDs defaults to the group's topics.
	TopicIDs TopicRefs `json:"topic_ids,omitempty"`
	// HeartbeatInterval defaults to 20. The partitions of a consumer that dies move after two of them.
	HeartbeatInterval Seconds `json:"heartbeat_interval,omitempty"`
	// DataFetchInterval is how long a fetch with nothing to return waits. It defaults to 2, and delays no record.
	DataFetchInterval Seconds `json:"data_fetch_interval,omitempty"`
	// OffsetStartTime defaults to End. It counts only for a group that has no start yet.
	OffsetStartTime Moment `json:"offset_start_time,omitempty"`
	// OffsetEndTime, if set, makes Consume return once the group has handled all that came before it.
	OffsetEndTime Moment `json:"offset_end_time,omitempty"`
	// MaxFetchLogGroupSize caps the records' bytes in a fetch, by default at 2 MiB. A few fetches are held ahead.
	MaxFetchLogGroupSize int `json:"max_fetch_log_group_size,omitempty"`
	// MaxRecords, if set, caps the records in a fetch, and in a call of the handler.
	MaxRecords int `json:"max_records,omitempty"`
	// MaxTries is how often [FailedAt] may name a record before it goes to the group's dead-letter topic, if there is one.
	// It defaults to 5. The count starts again when the partition moves, or the consumer restarts.
	MaxTries int `json:"max_tries,omitempty"`
	// Query is a filter, which runs on the server.
	Query string `json:"query,omitempty"`
	// Lane defaults to that in the consumer's name, or else DefaultLane.
	Lane Lane `json:"lane,omitempty"`
	// Assignment is "server" or "client". It may be left out: an Assignor says the same as "client".
	Assignment Assignment `json:"assignment,omitempty"`

	// Assignor, if set, picks the consumer's partitions in place of the server.
	Assignor Assignor `json:"-"`
	// OnRegister is called at each registration. Its Resumed says that OffsetStartTime was ignored.
	OnRegister func(Registration) `json:"-"`
	// OnGap is told, at least once, of records that retention or damage removed unread. The default logs a warning.
	OnGap func(Gap) `json:"-"`
	// OnTopicsDeleted is told when a topic that the consumer started with has been deleted, or the group has none left. An
	// error ends the consumer, which returns it. The default logs a warning.
	OnTopicsDeleted func(names []string) error `json:"-"`
	// ReuseBuffers is faster, but records and their bytes are then valid only until the handler returns.
	ReuseBuffers bool `json:"-"`
}

// Handler processes some records of one partition. They are committed once it returns nil. After an error it is called
// again with the same records, with growing pauses, unless the error is from [Stop] or [FailedAt].
//
// It is called for several partitions at once, and for each in order. ctx ends when the partition is lost, or the
// consumer stops.
type Handler func(ctx context.Context, records []Record) error

// Stop wraps a handler's error so that Consume leaves the group and returns err. The records are not committed.
func Stop(err error) error { return &stopError{err} }

type stopError struct{ cause error }

func (e *stopError) Error() string { return "the handler stopped the consumer" }

// Consume runs a consumer until ctx ends or, with an end time, its group is done. Either way it waits for the handlers,
// commits what they finished, leaves the group and returns nil. It rides out failures of the service, and returns an
// error only for one that retrying cannot mend, such as ConsumerReplaced, or if it could not make its last commit.
func Consume(ctx context.Context, cfg ConsumerConfig, handle Handler) error {
	if handle == nil {
		return errors.New("the handler is nil")
	}
	return runConsumer(ctx, cfg, handle, nil)
}

// Consume is [Consume] with the client's connection, in place of cfg.Config.
func (c *Client) Consume(ctx context.Context, cfg ConsumerConfig, handle Handler) error {
	cfg.Config = c.cfg
	return Consume(ctx, cfg, handle)
}

// runConsumer takes a handler or a processor.
func runConsumer(ctx context.Context, cfg ConsumerConfig, handle Handler, process Processor) error {
	c, err := newConsumer(cfg, handle, process)
	if err != nil {
		return err
	}
	defer c.Close()
	pauses := backoff{first: 20 * time.Millisecond, most: time.Second}
	for {
		s, err := c.register(ctx)
		if err != nil && ctx.Err() != nil {
			return nil // Stopping is what was asked for.
		} else if err != nil {
			return err
		}
		if err := s.run(ctx); !errors.Is(err, errStartOver) {
			return err
		}
		c.cfg.Logger.Warn("weir: the lease has ended, or the topics have changed; registering again", "group", cfg.ConsumerGroupName, "consumer", c.name)
		if !sleep(ctx, pauses.next()) {
			return nil
		}
	}
}

// consumer is what outlasts a lease.
type consumer struct {
	*Client
	options    ConsumerConfig
	handle     Handler
	process    Processor // in place of handle
	deletions  deletions
	name, path string
	// The ids of its last registration, and of another process's that it replaced at the start. Both have ended, though
	// a late call or a Redis that rewinds can bring them back.
	previous, predecessor string
	// positioned is the partitions that it has begun to read, by topic id. A claim at an offset would replay them. The
	// session's lock guards it.
	positioned map[TopicPartition]bool
}

func newConsumer(cfg ConsumerConfig, handle Handler, process Processor) (*consumer, error) {
	switch {
	case cfg.ConsumerGroupName == "":
		return nil, errors.New("consumer_group_name is required")
	case cfg.MaxTries < 0:
		return nil, errors.New("max_tries is negative; give 1 or more")
	case cfg.Assignment == api.ClientAssigned && cfg.Assignor == nil:
		return nil, errors.New("assignment is client, so an Assignor is required")
	case cfg.Assignment == api.ServerAssigned && cfg.Assignor != nil:
		return nil, errors.New("assignment is server, so there must be no Assignor")
	case cfg.Assignor != nil:
		cfg.Assignment = api.ClientAssigned
	}
	cfg.MaxTries = cmp.Or(cfg.MaxTries, defaultMaxTries)
	client, err := New(cfg.Config)
	if err != nil {
		return nil, err
	}
	name := cfg.ConsumerName
	if name == "" {
		host, _ := os.Hostname() // A name is made up if there is none.
		host = host[:min(len(host), 64)]
		if api.CheckName("", host) != nil {
			host = ""
		}
		name = cmp.Or(host, "consumer") + "-" + strings.ToLower(rand.Text()[:8])
	}
	return &consumer{
		Client: client, options: cfg, handle: handle, process: process, name: name, positioned: map[TopicPartition]bool{},
		path: client.inLogset("groups", cfg.ConsumerGroupName, "consumers", name),
	}, nil
}
