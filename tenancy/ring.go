package tenancy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/store/broker"
)

// ring is the latest events of one kind. They are numbered from 1, and each takes the key of the one size before it,
// so the bound needs no clean-up.
type ring struct {
	table  *broker.WatchedTable
	prefix string
	size   int64
}

// slot is an event as stored. A Number of zero means none.
type slot struct {
	Number int64          `json:"number"`
	Event  api.AuditEvent `json:"event"`
	seq    broker.Seq
}

func (r ring) key(number int64) string { return r.prefix + "." + strconv.FormatInt(number%r.size, 10) }

func (r ring) get(ctx context.Context, key string) (s slot, err error) {
	m, err := r.table.Get(ctx, key)
	if errors.Is(err, broker.ErrNoMessage) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s.seq = m.Seq
	if err := json.Unmarshal(m.Data, &s); err != nil {
		return s, fmt.Errorf("read audit event %s: %w", key, err)
	}
	return s, nil
}

// at returns the event with that number, if the ring holds it.
func (r ring) at(ctx context.Context, number int64) (slot, error) {
	if number < 1 {
		return slot{}, nil
	}
	s, err := r.get(ctx, r.key(number))
	if s.Number != number {
		return slot{}, err
	}
	return s, err
}

// before returns the latest event below number that the ring holds. It steps over events whose loss has been accepted.
func (r ring) before(ctx context.Context, number int64) (slot, error) {
	if number <= 1 {
		return slot{}, nil
	}
	s, err := r.get(ctx, r.key(number-1))
	if err != nil || s.Number == number-1 {
		return s, err
	}
	if s.Number >= number { // The ring has come round.
		return slot{}, nil
	}
	stored, err := r.table.ReadAll(ctx, r.prefix)
	if err != nil {
		return slot{}, err
	}
	var latest slot
	for key, data := range stored {
		var s slot
		if err := json.Unmarshal(data, &s); err != nil {
			return slot{}, fmt.Errorf("read audit event %s: %w", key, err)
		}
		if s.Number < number && s.Number > latest.Number {
			latest = s
		}
	}
	return latest, nil
}

// head returns the newest event's number, and the message that the next one replaces. The last message written is
// only a starting point, because another gateway may be writing and a restore writes in any order.
func (r ring) head(ctx context.Context) (number int64, replaced broker.Seq, err error) {
	s, err := r.get(ctx, r.prefix+".*")
	for err == nil {
		number = s.Number
		s, err = r.get(ctx, r.key(number+1))
		if s.Number <= number {
			break
		}
	}
	return number, s.seq, err
}

// add stores an event once. tried is the number under which an earlier call, of unknown outcome, may have stored it.
func (r ring) add(ctx context.Context, event api.AuditEvent, tried *int64) error {
	return broker.OnConflict(ctx, func(bool) error {
		if *tried > 0 {
			there, err := r.get(ctx, r.key(*tried))
			if err != nil || there.Event.ID == event.ID {
				return err
			}
			// A leader that has been replaced may not know of the earlier attempt. So the event keeps its number until
			// another is seen to have it.
			if there.Number < *tried {
				return r.put(ctx, slot{Number: *tried, Event: event}, there.seq)
			}
		}
		last, replaced, err := r.head(ctx)
		if err != nil {
			return err
		}
		*tried = last + 1
		return r.put(ctx, slot{Number: *tried, Event: event}, replaced)
	})
}

func (r ring) put(ctx context.Context, s slot, replaced broker.Seq) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	_, err = r.table.Swap(ctx, r.key(s.Number), replaced, data)
	return err
}
