package billing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

const monthLayout = "2006-01"

// Topic is what usage is counted against.
type Topic struct {
	Tenant, ID   string
	Logset, Name string // for showing
}

// usageKey names an hourlyUsage.
type usageKey struct {
	Tenant string        `json:"tenant"`
	Region string        `json:"region"`
	Hour   record.Millis `json:"hour"`
	Run    string        `json:"run"` // the process run that counted it, or sampledRun
}

// sampledRun marks the usage that is sampled, which all of a region's gateways share. It is stored in parts of maxSampledTopics,
// named held, held-1 and so on. The topics past the first part cannot be summed in one row, as those of traffic are: each is
// charged at its own peak, and the gateway that samples it may change within the hour.
const (
	sampledRun       = "held"
	maxSampledTopics = 10_000
)

func (k usageKey) isSampled() bool { return strings.HasPrefix(k.Run, sampledRun) }

func (k usageKey) String() string {
	return fmt.Sprintf("%s.%s.%d.%s", monthPrefix(k.Tenant, time.UnixMilli(int64(k.Hour))), k.Region, k.Hour, k.Run)
}

// monthPrefix leads the keys of a tenant's usage in the month that t is in.
func monthPrefix(tenantID string, t time.Time) string {
	return tenantID + "." + t.UTC().Format(monthLayout)
}

// hourPrefix matches the keys of a tenant's usage in an hour, in any region. A region's name has no dot.
func hourPrefix(tenantID string, hour record.Millis) string {
	return fmt.Sprintf("%s.*.%d", monthPrefix(tenantID, time.UnixMilli(int64(hour))), hour)
}

func hourOf(t time.Time) record.Millis { return record.Millis(t.Truncate(time.Hour).UnixMilli()) }

// hourlyUsage is part of a tenant's usage in an hour.
type hourlyUsage struct {
	usageKey
	Prices Prices                `json:"prices"`
	Topics map[string]topicUsage `json:"topics"` // by id
}

type topicUsage struct {
	Logset string `json:"logset"`
	Topic  string `json:"topic"`
	api.Meters
}

func (s *hourlyUsage) clone() *hourlyUsage {
	return &hourlyUsage{usageKey: s.usageKey, Prices: s.Prices, Topics: maps.Clone(s.Topics)}
}

// raise lifts a topic's figures to those of e where they are higher, and reports whether any was.
func (s *hourlyUsage) raise(id string, e topicUsage) (raised bool) {
	old := s.Topics[id]
	for _, k := range kinds {
		raised = raised || *k.of(&e.Meters) > *k.of(&old.Meters)
		*k.of(&e.Meters) = max(*k.of(&e.Meters), *k.of(&old.Meters))
	}
	if raised {
		s.Topics[id] = e
	}
	return raised
}

// mergeInto stores the larger of each figure of s and of the table's copy. The copy's prices stand.
//
// A sampled topic goes to the first part that lists it or has room. A part never loses a topic, so all gateways pick the same one.
func (s *hourlyUsage) mergeInto(ctx context.Context, table *broker.WatchedTable) error {
	rest := *s
	if s.isSampled() {
		rest.Run = sampledRun // An outbox's parts are not the ledger's.
	}
	for part := 1; len(rest.Topics) > 0; part++ {
		var err error
		rest, err = rest.mergePart(ctx, table)
		if err != nil {
			return err
		}
		rest.Run = fmt.Sprintf("%s-%d", sampledRun, part)
	}
	return nil
}

// mergePart merges s into the one message that has its key. It returns the topics for which that has no room, at its prices.
func (s *hourlyUsage) mergePart(ctx context.Context, table *broker.WatchedTable) (rest hourlyUsage, err error) {
	key := s.String()
	err = broker.OnConflict(ctx, func(bool) error {
		merged := &hourlyUsage{usageKey: s.usageKey, Prices: s.Prices, Topics: map[string]topicUsage{}}
		m, err := table.Get(ctx, key)
		if err == nil {
			merged = new(hourlyUsage)
			err = json.Unmarshal(m.Data, merged)
		}
		if err != nil && !errors.Is(err, broker.ErrNoMessage) {
			return err
		}
		rest = hourlyUsage{usageKey: s.usageKey, Prices: merged.Prices, Topics: map[string]topicUsage{}}
		changed := false
		for id, e := range s.Topics {
			if _, listed := merged.Topics[id]; !listed && s.isSampled() && len(merged.Topics) >= maxSampledTopics {
				rest.Topics[id] = e
			} else if merged.raise(id, e) {
				changed = true
			}
		}
		if !changed {
			return nil
		}
		data, err := json.Marshal(merged)
		if err == nil {
			_, err = table.Swap(ctx, key, m.Seq, data)
		}
		return err
	})
	return rest, err
}
