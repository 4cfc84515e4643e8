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

// sheetKey names a sheet.
type sheetKey struct {
	Tenant string        `json:"tenant"`
	Region string        `json:"region"`
	Hour   record.Millis `json:"hour"`
	Run    string        `json:"run"` // the process run that counted it, or heldRun
}

// heldRun marks the sheet of samples, which all of a region's gateways share.
const heldRun = "held"

func (k sheetKey) String() string {
	month := time.UnixMilli(int64(k.Hour)).UTC().Format(monthLayout)
	return fmt.Sprintf("%s.%s.%s.%d.%s", k.Tenant, month, k.Region, k.Hour, k.Run)
}

func hourOf(t time.Time) record.Millis { return record.Millis(t.Truncate(time.Hour).UnixMilli()) }

// sheet is part of a tenant's usage in an hour.
type sheet struct {
	sheetKey
	Prices Prices           `json:"prices"`
	Topics map[string]entry `json:"topics"` // by id
}

type entry struct {
	Logset string `json:"logset"`
	Topic  string `json:"topic"`
	api.Meters
}

func (s *sheet) clone() *sheet {
	return &sheet{sheetKey: s.sheetKey, Prices: s.Prices, Topics: maps.Clone(s.Topics)}
}

// raise lifts a topic's figures to those of e where they are higher, and reports whether any was.
func (s *sheet) raise(id string, e entry) (raised bool) {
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
func (s *sheet) mergeInto(ctx context.Context, table broker.Stream) error {
	key := s.String()
	return broker.OnConflict(ctx, func(bool) error {
		merged, raised := s, true
		m, err := table.Get(ctx, key)
		if err == nil {
			merged, raised = new(sheet), false
			err = json.Unmarshal(m.Data, merged)
			for id, e := range s.Topics {
				raised = err == nil && merged.raise(id, e) || raised
			}
		}
		if err != nil && !errors.Is(err, broker.ErrNoMessage) || !raised {
			return err
		}
		data, err := json.Marshal(merged)
		if err == nil {
			_, err = table.Swap(ctx, key, m.Seq, data)
		}
		return err
	})
}
