package billing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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

// sampledRun marks the usage that is sampled, which all of a region's gateways share.
const sampledRun = "held"

func (k usageKey) String() string {
	month := time.UnixMilli(int64(k.Hour)).UTC().Format(monthLayout)
	return fmt.Sprintf("%s.%s.%s.%d.%s", k.Tenant, month, k.Region, k.Hour, k.Run)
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
func (s *hourlyUsage) mergeInto(ctx context.Context, table *broker.WatchedTable) error {
	key := s.String()
	return broker.OnConflict(ctx, func(bool) error {
		merged := s
		m, err := table.Get(ctx, key)
		switch {
		case errors.Is(err, broker.ErrNoMessage):
		case err != nil:
			return err
		default:
			merged = new(hourlyUsage)
			if err := json.Unmarshal(m.Data, merged); err != nil {
				return err
			}
			changed := false
			for id, e := range s.Topics {
				raised := merged.raise(id, e)
				changed = changed || raised
			}
			if !changed {
				return nil
			}
		}
		data, err := json.Marshal(merged)
		if err == nil {
			_, err = table.Swap(ctx, key, m.Seq, data)
		}
		return err
	})
}
