package topics

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// identify returns a source that also gives the write what makes a repeat of it known, once it has run.
//
// That is a digest of the records as they were sent, with where they were sent. So a change of routing does not hide a
// repeat, and a key that is used again for other records is not taken for one.
func identify(write *log.Write, options WriteOptions, source Source) Source {
	if options.Producer == "" && options.IdempotencyKey == "" {
		return source
	}
	return func(emit func(*record.Record) error) error {
		digest := xxh3.New()
		var lengths [8]byte
		err := source(func(r *record.Record) error {
			digestRecord(digest, r, &lengths)
			return emit(r)
		})
		// A write to a hasher never fails.
		_, _ = fmt.Fprintf(digest, "%q %q %d %q", options.Key, options.KeyField, options.Partition, options.Lane)
		if options.Hash != nil {
			_, _ = digest.Write(options.Hash[:])
		}
		if options.Producer != "" {
			write.Producer, write.Sequence, write.Digest = options.Producer, options.Sequence, digest.Sum64()
			write.NextSequence = options.NextSequence
			return err
		}
		// The topic is part of the id, since one journal holds many tenants' writes.
		records := digest.Sum128().Bytes()
		id := sha256.Sum256(slices.Concat(records[:], []byte(write.Topic), []byte(options.IdempotencyKey)))
		write.IdempotencyID = string(id[:16])
		return err
	}
}

func digestRecord(digest *xxh3.Hasher, r *record.Record, buf *[8]byte) {
	// The limits keep the lengths from overlapping.
	lengths := uint64(r.Kind)<<60 | uint64(len(r.Key))<<48 | uint64(len(r.Meta))<<24 | uint64(len(r.Body))
	for _, part := range [...][]byte{binary.BigEndian.AppendUint64(buf[:0], lengths), r.Key, r.Meta, r.Body} {
		_, _ = digest.Write(part) // It never fails.
	}
}

// answerRepeat is for a write that is refused. If its partition took it before it became read-only or changed lanes, it
// gets the first reply instead.
func (w *Writer) answerRepeat(ctx context.Context, write *log.Write, options WriteOptions, source Source, refusal error) (api.WriteReply, error) {
	repeatable := options.Producer != "" || options.IdempotencyKey != ""
	if !repeatable || api.CodeOf(refusal) != api.Conflict || source(func(*record.Record) error { return nil }) != nil {
		return api.WriteReply{}, refusal
	}
	write.Frames, write.OnlyRepeat = nil, true
	spans, err := w.service.log.Append(ctx, *write)
	if errors.Is(err, log.ErrStaleRouting) {
		return api.WriteReply{}, refusal
	}
	return replyOf(spans), explainSequence(err, options)
}

func explainSequence(err error, options WriteOptions) error {
	wrong, is := errors.AsType[*log.OutOfSequenceError](err)
	if !is {
		return err
	}
	refusal := api.Errorf(api.OutOfSequence, "sequence %d is neither producer %q's next, which is %d, nor an unchanged repeat of one of its last five",
		options.Sequence, api.Clip(options.Producer), wrong.Expected)
	refusal.Expected = wrong.Expected
	return refusal
}
