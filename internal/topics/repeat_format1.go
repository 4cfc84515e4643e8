package topics

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

// Format1Repeats knows the last writes that were made in format 1.
type Format1Repeats interface {
	// Possible reports whether a write may still be a repeat of one.
	Possible() bool
	// Find returns the first offset of the write to a partition that had an id.
	Find(ctx context.Context, key log.Key, id string) (first record.Offset, found bool, err error)
}

// HonourFormat1 has the writer recognise repeats of writes that were made before the switch. Call it before any write.
func (w *Writer) HonourFormat1(repeats Format1Repeats) { w.format1 = repeats }

// format1Share is the part of a request that format 1 sent to one partition. Each had an id of its own, and some may have
// been stored without the others.
type format1Share struct {
	log.Span
	digest *xxh3.Hasher
	stored bool
}

func (s *format1Share) id(idempotencyKey string) string {
	records := s.digest.Sum128().Bytes()
	sum := sha256.Sum256(append(records[:], idempotencyKey...))
	return hex.EncodeToString(sum[:16])
}

// skipFormat1 returns the shares of a request that format 1 has stored, and a source of the other records.
func (w *Writer) skipFormat1(ctx context.Context, t *Topic, options WriteOptions, source Source) ([]log.Span, Source, error) {
	frames, homes, err := w.routeAsFormat1(ctx, t, options, source)
	if err != nil {
		return nil, nil, err
	}
	unique := map[*format1Share]bool{}
	for _, s := range homes {
		unique[s] = true
	}
	shares := slices.Collect(maps.Keys(unique))
	err = task.Each(shares, func(_ int, s *format1Share) (err error) {
		s.First, s.stored, err = w.format1.Find(ctx, t.Key(s.Partition), s.id(options.IdempotencyKey))
		return err
	})
	var stored []log.Span
	for _, s := range shares {
		if s.stored {
			stored = append(stored, s.Span)
		}
	}
	rest := func(emit func(*record.Record) error) (failure error) {
		next := 0
		err := record.Each(frames, func(r *record.Record) {
			if failure == nil && !homes[next].stored {
				failure = emit(r)
			}
			next++
		})
		return cmp.Or(failure, err)
	}
	return stored, rest, err
}

// routeAsFormat1 returns a request's records in order, and the share of each.
func (w *Writer) routeAsFormat1(ctx context.Context, t *Topic, options WriteOptions, source Source) ([]record.Frame, []*format1Share, error) {
	r, err := w.newRouter(t, options)
	if err != nil {
		return nil, nil, err
	}
	// Format 1 placed unkeyed records by the idempotency key, so that a repeat went where the first try went.
	r.turn, r.unkeyed = xxh3.HashString(options.IdempotencyKey), new(atomic.Uint64)
	r.unkeyed.Store(r.turn >> 32)

	all := record.Builder{Plain: true}
	shares := map[*share]*format1Share{}
	var homes []*format1Share
	var lengths [8]byte
	err = w.feed(ctx, t, r, source, func(rec *record.Record) error {
		if err := r.add(rec); err != nil {
			return err
		}
		s := shares[r.last]
		if s == nil {
			s = &format1Share{digest: xxh3.New()}
			shares[r.last] = s
		}
		s.Count++
		digestRecord(s.digest, &r.keyed, &lengths)
		all.Add(&r.keyed)
		homes = append(homes, s)
		return nil
	})
	for id, routed := range r.shares {
		if s := shares[routed]; s != nil {
			s.Partition = id
		}
	}
	return all.Frames(), homes, err
}

// withFormat1 adds the shares that format 1 had stored to the reply for the rest.
func withFormat1(reply api.WriteReply, stored []log.Span) api.WriteReply {
	earlier := replyOf(stored)
	reply.Count += earlier.Count
	reply.Partitions = append(earlier.Partitions, reply.Partitions...)
	slices.SortStableFunc(reply.Partitions, func(a, b api.Written) int { return cmp.Compare(a.Partition, b.Partition) })
	return reply
}
