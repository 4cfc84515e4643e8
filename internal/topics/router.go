package topics

import (
	"maps"
	"slices"
	"sync/atomic"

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
	// ownFrameFrom is the size from which a share compresses well enough by itself.
	ownFrameFrom = 16 << 10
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
	count, size int
}

func (w *Writer) newRouter(t *Topic, options WriteOptions) (*router, error) {
	r := &router{
		lanes: newLanes(&t.Routing), options: options, key: []byte(options.Key), field: newKeyField(options.KeyField),
		shares: map[record.PartitionID]*share{},
	}
	counts := w.service.unkeyedOf(t.ID)
	r.turn, r.unkeyed = counts.requests.Add(1)-1, &counts.records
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
	if r.options.KeepInvalid && len(rec.Key) > record.MaxKey {
		rec.Key = nil // markInvalid has said why.
	}
	r.size += rec.Size()
	if r.size > maxExpanded {
		return errTooMuch()
	}
	if len(rec.Body) > record.MaxBody || len(rec.Meta) > r.options.maxMeta() {
		return api.Errorf(api.TooLarge, "record %d has %d bytes and %d of metadata; the most is %d and %d",
			r.count, len(rec.Body), len(rec.Meta), record.MaxBody, record.MaxMeta)
	}
	if len(rec.Key) > record.MaxKey {
		return api.Errorf(api.InvalidRecord, "the key of record %d has %d bytes; the most is %d", r.count, len(rec.Key), record.MaxKey)
	}
	if r.last == nil || len(r.canary) > 0 || string(r.lastKey) != string(rec.Key) {
		r.last, r.lastKey = r.share(r.place(rec)), append(r.lastKey[:0], rec.Key...)
	}
	r.last.Add(rec)
	r.last.count++
	r.last.size += rec.Size()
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
	if r.options.StandIn {
		return r.standIn(r.options.Partition)
	}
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
		s = &share{Builder: record.Builder{Precompressed: r.options.Precompressed}}
		r.shares[p] = s
	}
	return s
}

// close returns the frames. Small shares go into frames that they share, since each alone would hardly compress.
func (r *router) close() ([]log.Frame, error) {
	var frames []log.Frame
	var shared record.Builder
	var sharers []record.Share
	closeShared := func() {
		for _, f := range shared.Frames() { // There is one at most.
			frames = append(frames, log.Frame{Frame: f, Shares: sharers})
		}
		sharers = nil
	}
	for _, id := range slices.Sorted(maps.Keys(r.shares)) {
		s := r.shares[id]
		if s.size >= ownFrameFrom || s.HasFrames() {
			for _, f := range s.Frames() {
				frames = append(frames, log.Frame{Frame: f, Shares: []record.Share{{Partition: id, Count: uint32(f.Count), Size: uint32(f.Size)}}})
			}
			continue
		}
		if !shared.Fits(s.count, s.size) {
			closeShared()
		}
		shared.Absorb(&s.Builder)
		sharers = append(sharers, record.Share{Partition: id, Count: uint32(s.count), Size: uint32(s.size)})
	}
	closeShared()

	stored := 0
	for _, f := range frames {
		stored += len(f.Data)
	}
	if stored > maxStored {
		return nil, errTooMuch()
	}
	return frames, nil
}
