package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// marksTable has a Mark under the name of each table that keeps one. If it is lost, the tables are marked afresh.
const marksTable = "table-marks"

// ErrDamaged is the cause of an api.Unavailable for a table that has lost some of its messages.
var ErrDamaged = errors.New("the table has lost messages")

// errMissing is what a caller hears of a loss.
func errMissing(stream string, cause error) error {
	return api.Errorf(api.Unavailable, "stored data that this call needs is missing or damaged; the operator must run weir repair").
		Because(fmt.Errorf("%s: %w", stream, cause))
}

// Mark is what a table is known to have held. It is kept outside the table, since NATS cuts a damaged block and goes on.
type Mark struct {
	End   Seq    `json:"end,omitempty"`  // the last sequence that was given out
	Last  Seq    `json:"last,omitempty"` // the last message that was held
	Count uint64 `json:"count,omitempty"`
	Sum   uint64 `json:"sum,omitempty"` // of the counted messages' sequences; only catalogs keep it
	// Until PurgingUntil messages may be removed on purpose, so only End is kept.
	PurgingUntil record.Millis `json:"purging_until,omitempty"`
	// Loss describes what the table has lost, until the operator accepts that.
	Loss string `json:"loss,omitempty"`
}

// CreateMarks makes the table of marks, unless it exists. In a cluster that takes an election, which a start can wait for.
func (c *Conn) CreateMarks(ctx context.Context) error { return c.SystemTable(marksTable).Create(ctx) }

// Mark asks the leader for the table's mark, which is zero if it has none.
func (s Stream) Mark(ctx context.Context) (Mark, error) {
	mark, _, err := s.readMark(ctx)
	return mark, err
}

func (s Stream) readMark(ctx context.Context) (mark Mark, revision Seq, err error) {
	m, err := s.conn.SystemTable(marksTable).Get(ctx, s.name)
	if errors.Is(err, ErrNoStream) || errors.Is(err, ErrNoMessage) {
		return Mark{}, 0, nil
	}
	if err != nil {
		return Mark{}, 0, err
	}
	err = json.Unmarshal(m.Data, &mark)
	return mark, m.Seq, err
}

// ChangeMark stores what edit makes of the table's mark, and logs a new loss. It calls edit again if another change came first.
func (s Stream) ChangeMark(ctx context.Context, edit func(*Mark) error) error {
	marks := s.conn.SystemTable(marksTable)
	return OnConflict(ctx, func(bool) error {
		old, revision, err := s.readMark(ctx)
		if err != nil {
			return err
		}
		next := old
		if err := edit(&next); err != nil || next == old {
			return err
		}
		data, err := json.Marshal(next)
		if err != nil {
			return err
		}
		if revision == 0 {
			if err := marks.Create(ctx); err != nil {
				return err
			}
		}
		if _, err := marks.Swap(ctx, s.name, revision, data); err != nil {
			return err
		}
		if next.Loss != "" {
			s.conn.logLoss(s.name, next.Loss)
		}
		return nil
	})
}

// CheckNoLoss fails while the table has a loss that the operator has not accepted.
func (s Stream) CheckNoLoss(ctx context.Context) error {
	mark, err := s.Mark(ctx)
	if err != nil || mark.Loss == "" {
		return err
	}
	s.conn.logLoss(s.name, mark.Loss)
	return errMissing(s.name, ErrDamaged)
}
