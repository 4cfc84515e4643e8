package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/weir/weir/internal/api"
)

// CreateTopic creates a topic in the client's logset.
func (c *Client) CreateTopic(ctx context.Context, settings TopicSettings) (Topic, error) {
	return ask[Topic](ctx, c, regional(http.MethodPost, c.inLogset("topics"), settings))
}

// Topics lists the logset's topics.
func (c *Client) Topics(ctx context.Context) ([]Topic, error) {
	return listAll(ctx, c, regional(http.MethodGet, c.inLogset("topics"), nil), func(p api.TopicList) ([]Topic, string) { return p.Topics, p.Next })
}

// Topic describes a topic, by name or id.
func (c *Client) Topic(ctx context.Context, topic string) (Topic, error) {
	return ask[Topic](ctx, c, regional(http.MethodGet, c.inLogset("topics", topic), nil))
}

// ChangeTopic changes the settings that are given.
func (c *Client) ChangeTopic(ctx context.Context, topic string, settings TopicSettings) (Topic, error) {
	return ask[Topic](ctx, c, regional(http.MethodPatch, c.inLogset("topics", topic), settings))
}

// DeleteTopic deletes a topic and its records. One that a group subscribes to needs force.
func (c *Client) DeleteTopic(ctx context.Context, topic string, force bool) error {
	return c.do(ctx, regional(http.MethodDelete, c.inLogset("topics", topic), nil).forced(force))
}

func (c *Client) inPartition(topic string, partition PartitionID, action string) string {
	return c.inLogset("topics", topic, "partitions", fmt.Sprint(partition), action)
}

// Split gives the upper half of a partition's keys to a new one.
func (c *Client) Split(ctx context.Context, topic string, partition PartitionID) (Topic, error) {
	return ask[Topic](ctx, c, regional(http.MethodPost, c.inPartition(topic, partition, "split"), nil))
}

// Merge gives a partition the keys of its right neighbour, which becomes read-only.
func (c *Client) Merge(ctx context.Context, topic string, partition PartitionID) (Topic, error) {
	return ask[Topic](ctx, c, regional(http.MethodPost, c.inPartition(topic, partition, "merge"), nil))
}

// SetCanary replaces a topic's canary settings.
func (c *Client) SetCanary(ctx context.Context, topic string, settings CanarySettings) (Topic, error) {
	return ask[Topic](ctx, c, regional(http.MethodPut, c.inLogset("topics", topic, "canary"), settings).asIdempotent())
}

// EndCanary ends a topic's canary, and loses no record.
func (c *Client) EndCanary(ctx context.Context, topic string) (Topic, error) {
	return ask[Topic](ctx, c, regional(http.MethodDelete, c.inLogset("topics", topic, "canary"), nil))
}

// ReadResult is what [Client.Read] found.
type ReadResult struct {
	Records    []Record
	NextOffset Offset // where to go on from
	Gaps       []Gap
	Done       bool // no record before the request's EndTime is left
}

// Read reads one partition, and joins no group.
func (c *Client) Read(ctx context.Context, topic string, partition PartitionID, from ReadRequest) (ReadResult, error) {
	r := regional(http.MethodGet, c.inPartition(topic, partition, "records"), nil)
	r.query, r.timeout = url.Values{}, defaultTimeout+max(from.Wait.Duration(), 0)
	setGiven(r.query, "offset", from.Offset)
	setGiven(r.query, "start_time", from.StartTime)
	setGiven(r.query, "end_time", from.EndTime)
	setGiven(r.query, "query", from.Query)
	setGiven(r.query, "max_bytes", from.MaxBytes)
	if from.Wait != 0 {
		r.query.Set("wait", decimal(from.Wait))
	}
	var reply api.ReadReply
	records, err := c.askRecords(ctx, r, &reply)
	return ReadResult{Records: records, NextOffset: reply.NextOffset, Gaps: reply.Gaps, Done: reply.Done}, err
}

// askRecords makes a call whose reply carries records beside its summary.
func (c *Client) askRecords(ctx context.Context, r *request, summary any) ([]Record, error) {
	r.header = acceptBinary
	body, err := ask[[]byte](ctx, c, r)
	if err != nil {
		return nil, err
	}
	chunks, err := decodeReply(body, summary)
	if err != nil {
		return nil, err
	}
	return new(decoder).decode(chunks)
}

func setGiven[T comparable](query url.Values, name string, value T) {
	if value != *new(T) {
		query.Set(name, fmt.Sprint(value))
	}
}

func decimal(s Seconds) string { return strconv.FormatFloat(float64(s), 'f', -1, 64) }
