package topics

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/broker"
	"github.com/weir/weir/internal/record"
)

const (
	// A key is stored with each record that it applies to, so a request can grow. This bounds by how much.
	maxExpanded = 4 * record.MaxRequest
	maxStored   = broker.MaxPayload - 1<<20
)

// WriteOptions says how a request's records are placed.
type WriteOptions struct {
	Key            string             // keys every record
	KeyField       string             // keys each JSON record by that field
	Partition      record.PartitionID // picks the place; 0 leaves it to the keys
	Hash           *Hash              // picks the place by a point on the hash range, as it is
	IdempotencyKey string
}

// Source hands a request's records to emit, in order. emit copies what it keeps.
type Source = func(emit func(*record.Record) error) error

// Write stores a request's records. Nothing is stored unless source succeeds, and each partition gets all of its share
// or none. Parsing and compression happen here, in the caller's goroutine, before any lock.
func (s *Service) Write(ctx context.Context, t *Topic, options WriteOptions, source Source) (api.WriteReply, error) {
	if err := options.check(t); err != nil {
		return api.WriteReply{}, err
	}
	r := router{topic: t, options: options, key: []byte(options.Key), field: newKeyField(options.KeyField),
		builders: map[record.PartitionID]*record.Builder{}}
	if options.IdempotencyKey == "" {
		r.turn = s.opened(t.ID).turn.Add(1) - 1
	} else {
		// A repeat must go where the first try went.
		r.turn, r.digest = xxh3.HashString(options.IdempotencyKey), xxh3.New()
	}
	if err := source(r.add); err != nil {
		return api.WriteReply{}, err
	}

	id := r.id()
	reply := api.WriteReply{Count: r.count, Partitions: make([]api.Written, 0, len(r.builders))}
	shares := make([]appendRequest, 0, len(r.builders))
	for _, p := range slices.Sorted(maps.Keys(r.builders)) {
		share := appendRequest{frames: r.builders[p].Frames(), id: id}
		if share.size() > maxStored {
			return api.WriteReply{}, errTooMuch()
		}
		shares = append(shares, share)
		reply.Partitions = append(reply.Partitions, api.Written{Partition: p, Count: record.Count(share.frames)})
	}
	store := func(i int) (err error) {
		written := &reply.Partitions[i]
		written.FirstOffset, err = s.append(ctx, t.Key(written.Partition), shares[i])
		return err
	}
	if len(shares) == 1 {
		err := store(0)
		return reply, err
	}
	var g errgroup.Group
	g.SetLimit(parallel)
	for i := range shares {
		g.Go(func() error { return store(i) })
	}
	return reply, g.Wait()
}

func errTooMuch() error {
	return api.Errorf(api.TooLarge, "the records and their keys are too large for one request; send fewer at a time")
}

func (o WriteOptions) check(t *Topic) error {
	switch {
	case o.Key != "" && o.KeyField != "":
		return api.Errorf(api.InvalidArgument, "key and key_field are both given; use one")
	case len(o.Key) > record.MaxKey:
		return api.Errorf(api.InvalidArgument, "key has %d bytes; the most is %d", len(o.Key), record.MaxKey)
	case !utf8.ValidString(o.Key):
		return api.Errorf(api.InvalidArgument, "key is not UTF-8; encode it, as hex for example")
	case o.Partition != 0:
		return t.CheckPartition(o.Partition)
	}
	return nil
}

// router sorts one request's records into a builder for each partition.
type router struct {
	topic    *Topic
	options  WriteOptions
	key      []byte
	field    keyField
	turn     uint64
	digest   *xxh3.Hasher // of the records, for a request with an Idempotency-Key
	builders map[record.PartitionID]*record.Builder

	count, size int
	// Neighbouring records usually go to one place, so the last is remembered.
	lastKey []byte
	last    *record.Builder
	keyed   record.Record
	lengths [8]byte
}

func (r *router) add(written *record.Record) error {
	r.count++
	r.keyed = *written
	rec := &r.keyed
	if len(r.key) > 0 {
		rec.Key = r.key
	} else if r.options.KeyField != "" && rec.Kind == record.JSON {
		rec.Key = r.field.of(rec.Body)
	}
	if r.size += rec.Size(); r.size > maxExpanded {
		return errTooMuch()
	}
	if len(rec.Body) > record.MaxBody || len(rec.Meta) > record.MaxMeta {
		return api.Errorf(api.TooLarge, "record %d has %d bytes and %d of metadata; the most is %d and %d",
			r.count, len(rec.Body), len(rec.Meta), record.MaxBody, record.MaxMeta)
	}
	if len(rec.Key) > record.MaxKey {
		return api.Errorf(api.InvalidRecord, "the key of record %d has %d bytes; the most is %d", r.count, len(rec.Key), record.MaxKey)
	}
	if r.last == nil || string(r.lastKey) != string(rec.Key) {
		p := r.place(rec)
		if r.builders[p] == nil {
			r.builders[p] = new(record.Builder)
		}
		r.last, r.lastKey = r.builders[p], append(r.lastKey[:0], rec.Key...)
	}
	r.last.Add(rec)
	if r.digest != nil {
		// The limits keep the lengths from overlapping.
		lengths := uint64(rec.Kind)<<60 | uint64(len(rec.Key))<<48 | uint64(len(rec.Meta))<<24 | uint64(len(rec.Body))
		for _, part := range [...][]byte{binary.BigEndian.AppendUint64(r.lengths[:0], lengths), rec.Key, rec.Meta, rec.Body} {
			_, _ = r.digest.Write(part) // It never fails.
		}
	}
	return nil
}

// id names a request that has an Idempotency-Key. The records are part of it, so a key that is used again for others
// cannot make them vanish.
func (r *router) id() string {
	if r.digest == nil {
		return ""
	}
	records := r.digest.Sum128().Bytes()
	sum := sha256.Sum256(append(records[:], r.options.IdempotencyKey...))
	return hex.EncodeToString(sum[:16])
}

func (r *router) place(rec *record.Record) record.PartitionID {
	switch {
	case r.options.Partition != 0:
		return r.options.Partition
	case r.options.Hash != nil:
		return r.topic.home(*r.options.Hash)
	case len(rec.Key) > 0:
		return r.topic.home(hashOf(rec.Key))
	default:
		return r.topic.Ring[r.turn%uint64(len(r.topic.Ring))]
	}
}
