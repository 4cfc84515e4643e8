package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/store/broker"
	"github.com/weir/weir/internal/task"
)

// maxKeysLogged bounds the keys that one line of the log names.
const maxKeysLogged = 20

// mend compares the catalog with its spare and its mark, and makes each whole from the other. It returns the catalog's
// messages, or none if it has had to change them. It can be interrupted anywhere, and gateways may run it together.
func (c *Catalog) mend(ctx context.Context) (whole []broker.Message, err error) {
	if err := c.createStreams(ctx); err != nil {
		return nil, err
	}
	err = broker.OnConflict(ctx, func(bool) error {
		seen := c.current()
		mark, err := c.stream.Mark(ctx)
		if err != nil {
			return err
		}
		if mark.Loss != "" {
			c.hasLoss.Store(true)
		}
		f, end, err := c.examine(ctx, mark)
		if err != nil {
			return err
		}
		f.lost = f.lost || f.best.last() < seen
		if f.catalogIsWhole() {
			whole = f.best.inOrder()
		} else if err := c.mendCatalog(ctx, f, end, max(f.best.last(), mark.Last, seen)); err != nil {
			return err
		}
		return c.mendSpare(ctx, f)
	})
	return whole, err
}

// createStreams makes the catalog and its spare, also in place of ones that are lost.
func (c *Catalog) createStreams(ctx context.Context) error {
	// Each takes an election in a cluster, so they are made together.
	creates := []func(context.Context) error{c.spare.Create, c.conn.CreateMarks, c.stream.Create}
	err := task.Each(creates, func(_ int, create func(context.Context) error) error { return create(ctx) })
	if !errors.Is(err, broker.ErrLost) {
		return err
	}
	// Once the stream is made anew, the inventory no longer says that it was lost.
	_, reached, err := c.spareEnd(ctx)
	if err == nil && reached == 0 {
		err = c.noteLoss(ctx)
	}
	if err != nil {
		return err
	}
	return c.stream.Recreate(ctx)
}

// examine reads the spare and the catalog. It returns how they differ, and the catalog's last sequence.
func (c *Catalog) examine(ctx context.Context, mark broker.Mark) (f findings, end Revision, err error) {
	spare, catalog := contents{}, contents{}
	err = c.spare.Scan(ctx, "", func(m broker.Message) (err error) {
		spare[m.Key], err = decodeSpare(m)
		return err
	})
	if err != nil {
		return f, 0, err
	}
	_, end, err = c.stream.Range(ctx)
	if err != nil {
		return f, 0, err
	}
	err = c.stream.Scan(ctx, "", func(m broker.Message) error {
		catalog[m.Key] = m
		return nil
	})
	if err != nil {
		return f, 0, err
	}
	f, err = compare(mark, spare, end, catalog)
	if err != nil {
		return f, 0, err
	}
	// The replica that answered the scan may be the only one that lacks them.
	for _, m := range f.putBack {
		held, err := c.stream.Get(ctx, m.Key)
		if err == nil && held.Seq > catalog[m.Key].Seq {
			catalog[m.Key] = held
		} else if err != nil && !errors.Is(err, broker.ErrNoMessage) {
			return f, 0, err
		}
	}
	f, err = compare(mark, spare, end, catalog)
	return f, max(end, catalog.last()), err
}

// mendCatalog stores what the catalog lacks, at revisions above highest. end is its last sequence.
func (c *Catalog) mendCatalog(ctx context.Context, f findings, end, highest Revision) error {
	// The horizon serves as a write that changes nothing. The first proves that the findings are not a stale leader's.
	filler := broker.Message{Key: horizonKey, Data: []byte("{}")}
	if stored, found := f.best[horizonKey]; found {
		filler = stored
	}
	store := func(m broker.Message) (err error) {
		end, _, err = c.stream.Append(ctx, end, m.Key, "", m.Data)
		return err
	}
	wasEmpty := end == 0
	if err := store(filler); err != nil {
		return err
	}
	if f.lost {
		if err := c.noteLoss(ctx); err != nil {
			return err
		}
	}
	if len(f.putBack) > 0 || len(f.revived) > 0 {
		c.log.Error("the catalog is damaged, and is being mended from its spare copy", "stream", c.stream.Name(),
			"documents", len(f.putBack)+len(f.revived), "put_back", keysOf(f.putBack), "removed", keysOf(f.revived))
	}
	// A purge past the end is the quick way to move the sequence on, where there is nothing to lose by it.
	if wasEmpty && end < highest {
		if err := c.stream.PurgeBefore(ctx, highest+1); err != nil {
			return err
		}
		end = highest
	}
	for end <= highest {
		if err := store(filler); err != nil {
			return err
		}
	}
	for _, m := range f.putBack {
		if err := store(m); err != nil {
			return err
		}
	}
	for _, m := range f.revived {
		if err := c.stream.PurgeKey(ctx, m.Key, m.Seq); err != nil {
			return err
		}
	}
	c.conn.Broadcast(c.subject, nil)
	return nil
}

func (c *Catalog) mendSpare(ctx context.Context, f findings) error {
	if len(f.recopy) == 0 && len(f.revivedSpares) == 0 {
		return nil
	}
	c.log.Error("the catalog's spare copy is damaged, and is being mended from the catalog", "stream", c.spare.Name(),
		"documents", len(f.recopy)+len(f.revivedSpares))
	for _, m := range f.revivedSpares {
		if err := c.purgeSpare(ctx, m.Key, m.Seq); err != nil {
			return err
		}
	}
	if len(f.recopy) == 0 {
		return nil
	}
	return c.copyToSpare(ctx, f.recopy[0].Seq)
}

// noteLoss records that documents are in neither the catalog nor its spare. The tally starts afresh, so that the same loss
// is not found again once it has been accepted.
func (c *Catalog) noteLoss(ctx context.Context) error {
	c.hasLoss.Store(true)
	return c.stream.ChangeMark(ctx, func(mark *broker.Mark) error {
		mark.Count, mark.Sum = 0, 0
		mark.Loss = fmt.Sprintf("documents, such as topics, groups, tenants or keys, are lost from both catalog %s and its "+
			"spare copy; accepting that treats them as never made, and only a backup has them", c.stream.Name())
		return nil
	})
}

// checkNoLoss fails while a document may be absent only because it is lost.
func (c *Catalog) checkNoLoss(ctx context.Context) error {
	if !c.hasLoss.Load() {
		return nil
	}
	err := c.stream.CheckNoLoss(ctx)
	if err == nil {
		c.hasLoss.Store(false)
	}
	return err
}

func keysOf(messages []broker.Message) (keys []string) {
	for _, m := range messages[:min(len(messages), maxKeysLogged)] {
		keys = append(keys, m.Key)
	}
	return keys
}
