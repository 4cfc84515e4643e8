package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

type key struct{ ID, Secret string }

func (k key) token() string { return k.ID + ":" + k.Secret }

type failure struct {
	Code, Message string
	Retryable     bool
	RequestID     string `json:"request_id"`
	Partitions    []position
}

type place struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
}

type position struct {
	place
	Offset int `json:"offset"`
}

type record struct {
	position
	Time   int64
	Key    string
	Body   json.RawMessage
	Text   string
	Base64 []byte
}

type gap struct {
	place
	From, To int
}

type topic struct {
	ID, Name       string
	Retention      float64
	RetentionBytes int `json:"retention_bytes"`
	Partitions     []partition
}

type partition struct {
	Partition, Start, End, Bytes int
	Status, Lane                 string
}

type written struct {
	Count      int
	Partitions []span
}

type span struct {
	Partition   int
	FirstOffset int `json:"first_offset"`
	Count       int
}

type partitionRead struct {
	Records    []record
	NextOffset int `json:"next_offset"`
}

type registration struct {
	ID                   string `json:"registration"`
	Lease                string
	LeaseTimeout         float64 `json:"lease_timeout"`
	Resumed              bool
	Partitions           []place
	HeartbeatInterval    float64 `json:"heartbeat_interval"`
	DataFetchInterval    float64 `json:"data_fetch_interval"`
	MaxFetchLogGroupSize int     `json:"max_fetch_log_group_size"`
}

type fetched struct {
	Records    []record
	Cursor     string
	Partitions []place
	Gaps       []gap
	Done       bool
}

type groupPage struct {
	Lag       int
	Consumers []struct {
		Name     string
		LastSeen int64 `json:"last_seen"`
	}
	Partitions []progress
}

type progress struct {
	place
	Owner                                 string
	Start, End, Delivered, Committed, Lag int
	LagSeconds                            float64 `json:"lag_seconds"`
	MovingTo                              string  `json:"moving_to"`
}

// owners spells a group's assignment as "A{1,2} B{3}".
func (g groupPage) owners() string {
	held := map[string][]string{}
	for _, p := range g.Partitions {
		held[p.Owner] = append(held[p.Owner], fmt.Sprint(p.Partition))
	}
	var parts []string
	for owner, partitions := range held {
		parts = append(parts, owner+"{"+strings.Join(partitions, ",")+"}")
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

func numbers(places []place) []int {
	var out []int
	for _, p := range places {
		out = append(out, p.Partition)
	}
	slices.Sort(out)
	return out
}

func bodies(records []record) []string {
	var out []string
	for _, r := range records {
		out = append(out, string(r.Body))
	}
	return out
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }
