package topics

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/log"
)

// maxTransaction bounds a transaction's frames. It leaves room in a message for its checkpoints and its directory.
const maxTransaction = maxStored - 2<<20

// Transaction gathers writes to topics of one logset, to be stored together with a group's checkpoints or not at all.
type Transaction struct {
	writer *Writer
	writes []routedWrite
	stored int
}

type routedWrite struct {
	topic   *Topic
	options WriteOptions
	frames  []log.Frame
}

// Added is the size of one of a transaction's writes.
type Added struct {
	Topic        *Topic
	Count, Bytes int // of the records, as they will be stored
}

// Begin returns an empty transaction.
func (w *Writer) Begin() *Transaction { return &Transaction{writer: w} }

// Add routes and compresses records that have been checked, by their keys or by a field.
func (tx *Transaction) Add(ctx context.Context, t *Topic, keyField string, source Source) (Added, error) {
	options := WriteOptions{KeyField: keyField, checked: true}
	frames, err := tx.writer.route(ctx, t, options, source)
	added := Added{Topic: t}
	if err != nil || len(frames) == 0 {
		return added, err
	}
	for _, f := range frames {
		added.Count += f.Count
		added.Bytes += len(f.Data)
	}
	tx.stored += added.Bytes
	if tx.stored > maxTransaction {
		return added, errTooMuch()
	}
	tx.writes = append(tx.writes, routedWrite{t, options, frames})
	return added, nil
}

// Commit returns the checkpoints' new revision. After broker.ErrConflict nothing is stored, and it may be called again.
func (tx *Transaction) Commit(ctx context.Context, group string, swaps []log.Checkpoint) (revision uint64, err error) {
	for range maxReroutes {
		request := log.Transaction{Group: group, Swaps: swaps}
		for _, w := range tx.writes {
			request.Writes = append(request.Writes, log.Write{Topic: w.topic.ID, Routing: w.topic.Version, Frames: w.frames})
		}
		revision, err = tx.writer.service.log.Transact(ctx, request)
		if !errors.Is(err, log.ErrStaleRouting) {
			return revision, err
		}
		if err := tx.reroute(ctx); err != nil {
			return 0, err
		}
	}
	return 0, errRoutingChurn()
}

func (tx *Transaction) reroute(ctx context.Context) error {
	for i, w := range tx.writes {
		latest, err := tx.writer.service.latest(ctx, w.topic)
		if err != nil {
			return err
		}
		if latest.Version == w.topic.Version {
			continue
		}
		frames, err := tx.writer.route(ctx, latest, w.options, recordsOf(w.frames))
		if err != nil {
			return err
		}
		tx.writes[i] = routedWrite{latest, w.options, frames}
	}
	return nil
}
