package assignstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/record"
)

// Ask numbers the requests for a group's status, from 1.
type Ask int64

// ReportKind says where a report came from. A consumer has at most one of each.
type ReportKind string

// The kinds of report.
const (
	FromHeartbeat ReportKind = "h" // the consumer's own offsets
	FromFetch     ReportKind = "f" // the cursor of its fetch
	Promised      ReportKind = "p" // it has been told to report, and has no offsets yet
)

var reportKinds = [...]ReportKind{FromHeartbeat, FromFetch, Promised}

// Report is where a consumer said that it was.
type Report struct {
	Answers Ask           `json:"answers"` // the latest request at the time
	At      record.Millis `json:"at"`
	Offsets []Reported    `json:"offsets,omitempty"`
}

// Reported is an offset in a partition.
type Reported struct {
	Topic     string             `json:"t"`
	Partition record.PartitionID `json:"p"`
	Offset    record.Offset      `json:"o"`
}

func reportField(kind ReportKind, name string) string { return "r" + string(kind) + ":" + name }

// Ask opens a request for the group's status, which stays in its Pulse for that long. It is zero if Redis does not
// know the group.
func (l *Leases) Ask(ctx context.Context, group string, open time.Duration) (Ask, error) {
	ask, err := askScript.Run(ctx, l.redis, []string{groupKey(group)}, "", "", open.Milliseconds()).Int64()
	return Ask(ask), unavailable(err)
}

// Report stores a consumer's report, if its lease holds.
func (l *Leases) Report(ctx context.Context, h Holder, kind ReportKind, r Report) error {
	return unavailable(reportScript.Run(ctx, l.redis, []string{groupKey(h.Group)}, h.Name, h.Lease, reportField(kind, h.Name), encode("", r)).Err())
}

// Reports returns each consumer's reports, by kind.
func (l *Leases) Reports(ctx context.Context, group string, names ...string) ([]map[ReportKind]Report, error) {
	if len(names) == 0 {
		return nil, nil
	}
	fields := make([]string, 0, len(names)*len(reportKinds))
	for _, name := range names {
		for _, kind := range reportKinds {
			fields = append(fields, reportField(kind, name))
		}
	}
	values, err := l.redis.HMGet(ctx, groupKey(group), fields...).Result()
	if err != nil {
		return nil, unavailable(err)
	}
	reports := make([]map[ReportKind]Report, 0, len(names))
	for theirs := range slices.Chunk(values, len(reportKinds)) {
		byKind := map[ReportKind]Report{}
		for i, value := range theirs {
			if text, ok := value.(string); ok {
				if byKind[reportKinds[i]], err = decode[Report](text); err != nil {
					return nil, err
				}
			}
		}
		reports = append(reports, byKind)
	}
	return reports, nil
}

// maxEvents is how many events are kept for a group.
const maxEvents = 100

func eventsKey(group string) string { return groupKey(group) + ":events" }

// AddEvent adds to a group's history, which keeps the latest.
func (l *Leases) AddEvent(ctx context.Context, group string, event []byte) error {
	_, err := l.redis.Pipelined(ctx, func(p redis.Pipeliner) error {
		return errors.Join(p.LPush(ctx, eventsKey(group), event).Err(), p.LTrim(ctx, eventsKey(group), 0, maxEvents-1).Err())
	})
	return unavailable(err)
}

// Events returns a group's history, the latest first.
func (l *Leases) Events(ctx context.Context, group string) ([]string, error) {
	events, err := l.redis.LRange(ctx, eventsKey(group), 0, -1).Result()
	return events, unavailable(err)
}
