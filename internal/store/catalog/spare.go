package catalog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

const (
	// spareRest gathers a run of changes into one round of copying.
	spareRest = 100 * time.Millisecond
	// spareRetry follows a round that failed, and spareIdle one that did not: only a signal brings more work.
	spareRetry = time.Second
	spareIdle  = time.Hour
	// spareFlushTimeout bounds the last round, at a stop.
	spareFlushTimeout = 2 * time.Second
	// failuresToWarn is more than an election takes.
	failuresToWarn = 30
)

// The spare is a system table with a copy of each of the catalog's messages, under the same key. A copy begins with its
// revision in the catalog. They are made in order, so the spare's last message tells how far it has got.
const revisionSize = 8

func encodeSpare(m broker.Message) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(m.Seq)), m.Data...)
}

// decodeSpare returns the catalog's message of which m is the copy.
func decodeSpare(m broker.Message) (broker.Message, error) {
	if len(m.Data) < revisionSize {
		return broker.Message{}, fmt.Errorf("the spare copy of %s has no revision", m.Key)
	}
	return broker.Message{Seq: Revision(binary.BigEndian.Uint64(m.Data)), Key: m.Key, Data: m.Data[revisionSize:]}, nil
}

// keepSpare brings the spare and the mark up to date after each change, until stop. It costs nothing in between.
func (c *Catalog) keepSpare() (stop func()) {
	stopWatching := c.conn.OnReconnect(c.unspared)
	tasks := task.NewGroup(c.log)
	failures := 0
	tasks.Repeat("keeping a catalog's spare", c.unspared, func(ctx context.Context) time.Duration {
		err := c.updateSpare(ctx)
		_ = task.Sleep(ctx, spareRest) // It fails only at a stop.
		if err == nil {
			failures = 0
			return spareIdle
		}
		failures++
		if failures == failuresToWarn {
			c.log.Warn("cannot update the catalog's spare copy; will go on trying", "error", err)
		}
		return spareRetry
	})
	return func() {
		stopWatching()
		tasks.Stop()
		flush, cancel := context.WithTimeout(context.Background(), spareFlushTimeout)
		defer cancel()
		_ = c.updateSpare(flush) // The next gateway to open the catalog does it.
	}
}

// updateSpare first mends the catalog, if NATS may have restarted since that was last done.
func (c *Catalog) updateSpare(ctx context.Context) error {
	if reconnects := c.conn.Reconnects(); reconnects != c.mendedAt {
		if _, err := c.mend(ctx); err != nil {
			return err
		}
		c.mendedAt = reconnects
		if err := c.catchUpAfterMend(ctx); err != nil {
			return err
		}
	}
	now, known := c.tally()
	if now.Last == c.spared {
		return nil
	}
	if err := c.copyToSpare(ctx, noRecopy); err != nil || !known {
		return err
	}
	err := c.stream.ChangeMark(ctx, func(mark *broker.Mark) error {
		if now.Last > mark.Last {
			mark.Last, mark.Count, mark.Sum = now.Last, now.Count, now.Sum
		}
		return nil
	})
	if err == nil {
		c.spared = now.Last
	}
	return err
}

// catchUpAfterMend reads what a mend has stored, which a sole gateway would otherwise not look for.
func (c *Catalog) catchUpAfterMend(ctx context.Context) error {
	if err := acquire(ctx, c.changing); err != nil {
		return err
	}
	defer func() { <-c.changing }()
	c.unsure.Store(true)
	err := c.Sync(ctx)
	c.unsure.Store(err != nil)
	return err
}

// tally sums up the copy's live documents. They are not known while it may hold one whose deletion it has missed.
func (c *Catalog) tally() (mark broker.Mark, known bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	mark = broker.Mark{Last: c.revision, Count: uint64(len(c.live))}
	for _, revision := range c.live {
		mark.Sum += uint64(revision)
	}
	return mark, c.complete >= c.horizon.Forgotten
}

// noRecopy is above every revision.
const noRecopy = ^Revision(0)

// copyToSpare copies the messages that follow the spare's last, and again all from recopyFrom on. Each write is on
// condition that the spare has had no other, so a gateway that was paused cannot put an old copy over a new one.
func (c *Catalog) copyToSpare(ctx context.Context, recopyFrom Revision) error {
	return broker.OnConflict(ctx, func(bool) error {
		end, reached, err := c.spareEnd(ctx)
		if err != nil {
			return err
		}
		return c.stream.ScanFrom(ctx, min(reached+1, recopyFrom), func(m broker.Message) error {
			end, _, err = c.spare.Append(ctx, end, m.Key, "", encodeSpare(m))
			if err == nil {
				recopyFrom = noRecopy // The spare's last message now leads whoever goes on.
			}
			return err
		})
	})
}

// spareEnd returns the spare's last sequence, and the revision of the last copy in it.
func (c *Catalog) spareEnd(ctx context.Context) (end broker.Seq, reached Revision, err error) {
	_, end, err = c.spare.Range(ctx)
	if err != nil {
		return 0, 0, err
	}
	last, err := c.spare.Get(ctx, ">")
	if errors.Is(err, broker.ErrNoMessage) {
		return end, 0, nil
	}
	if err != nil {
		return 0, 0, err
	}
	last, err = decodeSpare(last)
	return end, last.Seq, err
}

// purgeSpare removes a key's copy, unless that is of a later revision than through.
func (c *Catalog) purgeSpare(ctx context.Context, key string, through Revision) error {
	stored, err := c.spare.Get(ctx, key)
	if errors.Is(err, broker.ErrNoMessage) {
		return nil
	}
	if err != nil {
		return err
	}
	original, err := decodeSpare(stored)
	if err != nil || original.Seq > through {
		return err
	}
	return c.spare.PurgeKey(ctx, key, stored.Seq)
}
