package topics

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/filter"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

const (
	// A key is stored with each record that it applies to, so a request can grow. This bounds by how much.
	maxExpanded = 4 * record.MaxRequest
	maxStored   = broker.MaxPayload - 1<<20
)

// router sorts one request's records into a share for each partition.
type router struct {
	lanes
	options  WriteOptions
	key      []byte
	field    keyField
	when     *filter.Filter
	received record.Millis
	turn     uint64         // picks the partition for unkeyed records
	unkeyed  *atomic.Uint64 // counts them, for a canary's percentage
	shares   map[record.PartitionID]*share

	count, size, stored int
	keyed               record.Record
	// Neighbouring records usually go to one place, so the last is remembered.
	lastKey []byte
	last    *share
}

// unkeyedCounts spreads a topic's unkeyed records.
type unkeyedCounts struct {
	requests atomic.Uint64 // picks the partition
	records  atomic.Uint64 // picks the canary's percentage
}

func (s *Service) unkeyedOf(topicID string) *unkeyedCounts {
	counts, found := s.unkeyed.Load(topicID)
	if !found {
		counts, _ = s.unkeyed.LoadOrStore(topicID, &unkeyedCounts{})
	}
	return counts.(*unkeyedCounts)
}

// share is the part of a request that goes to one partition.
type share struct {
	record.Builder
	digest  *xxh3.Hasher // of the records, for a request with an Idempotency-Key
	lengths [8]byte
}

func (w *Writer) newRouter(t *Topic, options WriteOptions) (*router, error) {
	if err := options.check(t); err != nil {
		return nil, err
	}
	r := &router{
		lanes: newLanes(&t.Routing), options: options, key: []byte(options.Key), field: newKeyField(options.KeyField),
		shares: map[record.PartitionID]*share{},
	}
	if options.IdempotencyKey == "" {
		counts := w.service.unkeyedOf(t.ID)
		r.turn, r.unkeyed = counts.requests.Add(1)-1, &counts.records
	} else {
		// A repeat must go where the first try went.
		r.turn, r.unkeyed = xxh3.HashString(options.IdempotencyKey), new(atomic.Uint64)
		r.unkeyed.Store(r.turn >> 32)
	}
	if t.Canary == nil {
		return r, nil
	}
	when, err := w.service.filters.Compile(t.Canary.When)
	r.when, r.received = when, record.Now()
	return r, err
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
	r.size += rec.Size()
	if r.size > maxExpanded {
		return errTooMuch()
	}
	if len(rec.Body) > record.MaxBody || len(rec.Meta) > record.MaxMeta {
		return api.Errorf(api.TooLarge, "record %d has %d bytes and %d of metadata; the most is %d and %d",
			r.count, len(rec.Body), len(rec.Meta), record.MaxBody, record.MaxMeta)
	}
	if len(rec.Key) > record.MaxKey {
		return api.Errorf(api.InvalidRecord, "the key of record %d has %d bytes; the most is %d", r.count, len(rec.Key), record.MaxKey)
	}
	if r.last == nil || len(r.canary) > 0 || string(r.lastKey) != string(rec.Key) {
		r.last, r.lastKey = r.share(r.place(rec)), append(r.lastKey[:0], rec.Key...)
	}
	r.last.add(rec)
	r.stored += r.last.Sealed()
	if r.stored > maxStored {
		return errTooMuch()
	}
	return nil
}

func errTooMuch() error {
	return api.Errorf(api.TooLarge, "the records and their keys are too large for one request; send fewer at a time")
}

func (r *router) place(rec *record.Record) record.PartitionID {
	if r.options.Partition != 0 {
		return r.options.Partition
	}
	var h Hash
	keyed := r.options.Hash != nil || len(rec.Key) > 0
	if r.options.Hash != nil {
		h = *r.options.Hash
	} else if keyed {
		h = hashOf(rec.Key)
	}
	switch canary := len(r.canary) > 0 && r.isCanary(rec, keyed, h); {
	case canary && keyed:
		return r.canary[h.high()%uint64(len(r.canary))]
	case canary:
		return r.canary[r.turn%uint64(len(r.canary))]
	case keyed:
		return r.regularHome(h)
	default:
		return r.regular[r.turn%uint64(len(r.regular))]
	}
}

func (r *router) isCanary(rec *record.Record, keyed bool, h Hash) bool {
	switch {
	case r.options.Lane == api.CanaryLane, r.when != nil && r.when.Match(rec, r.received):
		return true
	case r.options.Hash != nil:
		return r.routing.Canary.takesKey(hashOf(h[:])) // A writer's own hashes may well end in zeros.
	case keyed:
		return r.routing.Canary.takesKey(h)
	default:
		return r.routing.Canary.takesNth(r.unkeyed.Add(1))
	}
}

func (r *router) share(p record.PartitionID) *share {
	s := r.shares[p]
	if s == nil {
		s = new(share)
		r.shares[p] = s
		if r.options.IdempotencyKey != "" {
			s.digest = xxh3.New()
		}
	}
	return s
}

func (s *share) add(rec *record.Record) {
	s.Add(rec)
	if s.digest == nil {
		return
	}
	// The limits keep the lengths from overlapping.
	lengths := uint64(rec.Kind)<<60 | uint64(len(rec.Key))<<48 | uint64(len(rec.Meta))<<24 | uint64(len(rec.Body))
	for _, part := range [...][]byte{binary.BigEndian.AppendUint64(s.lengths[:0], lengths), rec.Key, rec.Meta, rec.Body} {
		_, _ = s.digest.Write(part) // It never fails.
	}
}

// routed is a share, ready to append.
type routed struct {
	partition record.PartitionID
	log.Append
}

// close returns the shares, by partition.
func (r *router) close() ([]routed, error) {
	all := make([]routed, 0, len(r.shares))
	for _, p := range slices.Sorted(maps.Keys(r.shares)) {
		s := r.shares[p]
		request := log.Append{Frames: s.Frames(), Routing: r.routing.Version}
		if record.StoredSize(request.Frames) > maxStored {
			return nil, errTooMuch()
		}
		// The records are part of the id, so that neither a key used again for others, nor a second share that a change
		// of routing sends to the same partition, is taken for a repeat and dropped.
		if s.digest != nil {
			records := s.digest.Sum128().Bytes()
			sum := sha256.Sum256(append(records[:], r.options.IdempotencyKey...))
			request.ID = hex.EncodeToString(sum[:16])
		}
		all = append(all, routed{p, request})
	}
	return all, nil
}
