package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// delivery gets some of a partition's records through the handler or the processor. Its methods take indexes into them.
type delivery struct {
	*session
	p       *partition
	chunks  []record.Chunk
	records []Record
	lent    bool // whether the user's code has had the records, and may have changed them
}

// retries counts the failures since a delivery last got further.
type retries struct {
	pauses backoff
	tries  int // those that named the first record
}

func newRetries() retries {
	return retries{pauses: backoff{first: 100 * time.Millisecond, most: 30 * time.Second}}
}

// pristine returns all the records as they came.
func (d *delivery) pristine() []Record {
	if d.lent {
		d.records, _ = d.p.decoder.decode(d.chunks) // They decoded before.
		d.lent = false
	}
	return d.records
}

// run tries until each record from from up to to is done or dead-lettered, and reports whether they all are.
func (d *delivery) run(from, to int) bool {
	retry := newRetries()
	for from < to && d.p.ctx.Err() == nil {
		done, err := d.call(from, to)
		if err == nil {
			return done
		}
		failure := failureIn(err)
		if failure != nil {
			at, ok := d.finishBefore(failure, from, to)
			if !ok {
				return false
			}
			if at > from {
				from, retry = at, newRetries()
			}
			retry.tries++
		}
		if stop, ok := errors.AsType[*stopError](err); ok {
			d.stopped.CompareAndSwap(nil, stop)
			d.end(err)
			return false
		}
		if d.p.ctx.Err() != nil {
			return false
		}
		if failure != nil && retry.tries >= d.options.MaxTries && d.deadLetter(failure) {
			from, retry = from+1, newRetries()
			continue
		}
		d.cfg.Logger.Warn("weir: the handler failed, and will be called again",
			"topic", d.p.ref.Topic, "partition", d.p.ref.Partition, "offset", d.pristine()[from].Offset, "error", err)
		sleep(d.p.ctx, retry.pauses.next())
	}
	return from == to
}

// call makes one try, and returns the error of the user's code. With none, done says whether the partition may go on.
func (d *delivery) call(from, to int) (done bool, err error) {
	records := d.pristine()[from:to:to]
	first, end := positionOf(&records[0]), records[len(records)-1].Offset+1
	d.lent = true
	if d.process == nil {
		err = d.handle(d.p.ctx, records)
		return err == nil, err
	}
	outputs, err := d.process(d.p.ctx, records)
	if err != nil {
		return false, err
	}
	stored, unfit := d.storeOutputs(d.p, first.Offset, end, outputs)
	switch {
	case unfit == nil:
		return stored, nil
	case to-from == 1:
		return false, Stop(fmt.Errorf("the outputs of %s cannot be stored: %w", describe(first), unfit))
	}
	middle := (from + to) / 2
	return d.run(from, middle) && d.run(middle, to), nil
}

// finishBefore settles the records before the one that failed. It returns that one's index, and whether the partition may go on.
func (d *delivery) finishBefore(failure *recordError, from, to int) (at int, ok bool) {
	byOffset := func(r Record, offset Offset) int { return cmp.Compare(r.Offset, offset) }
	before, found := slices.BinarySearchFunc(d.pristine()[from:to], failure.at.Offset, byOffset)
	switch {
	case !found || failure.at.PartitionRef != d.p.ref:
		d.end(fmt.Errorf("FailedAt names a record that the call was not given: %w", failure))
		return 0, false
	case d.process != nil:
		return from + before, d.run(from, from+before)
	case before > 0:
		d.advance(d.p, failure.at.Offset)
	}
	return from + before, true
}

// deadLetter rejects a record if the group has a dead-letter topic, and reports whether it did. The group is asked each time,
// so that giving it one frees a consumer that is stuck.
func (d *delivery) deadLetter(failure *recordError) bool {
	group, err := d.describeGroup(d.p.ctx)
	if err == nil && (group.DeadLetter == nil || group.DeadLetter.Topic == "") {
		return false
	}
	offset, reason := failure.at.Offset, failure.cause.Error()
	if err == nil {
		rejection := api.Rejection{Position: Position{PartitionRef: d.p.byID, Offset: offset}, Reason: reason[:min(len(reason), api.MaxReason)]}
		err = d.commitRange(d.p, offset, offset+1, api.CommitRequest{Reject: []api.Rejection{rejection}})
	}
	log := d.cfg.Logger.With("topic", d.p.ref.Topic, "partition", d.p.ref.Partition, "offset", offset)
	switch {
	case err == nil:
		log.Warn("weir: a record that keeps failing was dead-lettered", "error", reason)
	case d.p.ctx.Err() == nil:
		log.Warn("weir: a record that keeps failing could not be dead-lettered", "error", err)
	}
	return err == nil
}
