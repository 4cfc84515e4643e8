package topics

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/task"
)

// WriteOptions says how a request's records are placed.
type WriteOptions struct {
	Key            string             // keys every record
	KeyField       string             // keys each JSON record by that field
	Partition      record.PartitionID // picks the place; 0 leaves it to the keys
	Hash           *Hash              // picks the place by a point on the hash range, as it is
	Lane           api.Lane
	IdempotencyKey string
}

// Source hands a request's records to emit, in order. emit copies what it keeps.
type Source = func(emit func(*record.Record) error) error

// Writer routes records to partitions, and appends them.
type Writer struct {
	service *Service
	dir     *Directory
	storage storageTotals
}

// NewWriter returns the writer of a service's topics.
func NewWriter(s *Service) *Writer { return &Writer{service: s, dir: s.dir} }

// Write stores a request's records. Nothing is stored unless source succeeds, and each partition gets all of its share
// or none. Parsing and compression happen here, in the caller's goroutine, before any lock.
func (w *Writer) Write(ctx context.Context, t *Topic, options WriteOptions, source Source) (api.WriteReply, error) {
	if err := w.checkStorage(ctx, t.Tenant); err != nil {
		return api.WriteReply{}, err
	}
	// A partition that this gateway does not know may be one that another has just made.
	if options.Partition != 0 && options.check(t) != nil {
		var err error
		if t, err = w.service.latest(ctx, t); err != nil {
			return api.WriteReply{}, err
		}
	}
	reply := api.WriteReply{Partitions: []api.Written{}}
	for range maxReroutes {
		shares, err := w.route(ctx, t, options, source)
		if err != nil {
			return api.WriteReply{}, err
		}
		refused, err := w.store(ctx, t, shares, &reply)
		if err != nil || len(refused) == 0 {
			slices.SortStableFunc(reply.Partitions, func(a, b api.Written) int { return cmp.Compare(a.Partition, b.Partition) })
			return reply, err
		}
		if t, err = w.service.latest(ctx, t); err != nil {
			return api.WriteReply{}, err
		}
		source = func(emit func(*record.Record) error) (failure error) {
			err := record.Each(refused, func(r *record.Record) { failure = cmp.Or(failure, emit(r)) })
			return cmp.Or(failure, err)
		}
	}
	return api.WriteReply{}, errRoutingChurn()
}

func (w *Writer) route(ctx context.Context, t *Topic, options WriteOptions, source Source) ([]routed, error) {
	r, err := w.newRouter(t, options)
	if err != nil {
		return nil, err
	}
	if r.when != nil {
		endTurn, err := w.service.filters.TakeTurn(ctx, t.Tenant)
		if err != nil {
			return nil, err
		}
		defer endTurn()
	}
	if err := source(r.add); err != nil {
		return nil, err
	}
	return r.close()
}

// store appends shares and adds them to the reply. It returns the records of those that must be routed again.
func (w *Writer) store(ctx context.Context, t *Topic, shares []routed, reply *api.WriteReply) (refused []record.Frame, err error) {
	firsts := make([]record.Offset, len(shares))
	stale := make([]bool, len(shares))
	err = task.Each(shares, func(i int, share routed) (err error) {
		firsts[i], err = w.service.log.Append(ctx, t.Key(share.partition), share.Append)
		if errors.Is(err, log.ErrStaleRouting) {
			stale[i] = true
			return nil
		}
		return err
	})
	for i, share := range shares {
		if stale[i] {
			refused = append(refused, share.Frames...)
			continue
		}
		count := record.Count(share.Frames)
		reply.Count += count
		reply.Partitions = append(reply.Partitions, api.Written{Partition: share.partition, FirstOffset: firsts[i], Count: count})
	}
	return refused, err
}

func (o WriteOptions) check(t *Topic) error {
	switch {
	case o.Key != "" && o.KeyField != "":
		return api.Errorf(api.InvalidArgument, "key and key_field are both given; use one")
	case len(o.Key) > record.MaxKey:
		return api.Errorf(api.InvalidArgument, "key has %d bytes; the most is %d", len(o.Key), record.MaxKey)
	case !utf8.ValidString(o.Key):
		return api.Errorf(api.InvalidArgument, "key is not UTF-8; encode it, as hex for example")
	}
	if err := o.Lane.Check("lane"); err != nil || o.Partition == 0 {
		return err
	}
	if err := t.checkWritable(o.Partition); err != nil {
		return err
	}
	if lane := t.Partition(o.Partition).Lane(); t.Canary != nil && lane != cmp.Or(o.Lane, api.DefaultLane) {
		return api.Errorf(api.Conflict, "partition %d of topic %q is in the %s lane; pass lane=%s, or pick another",
			o.Partition, t.Name, lane, lane)
	}
	return nil
}
