package topics

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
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

// Write stores a request's records. Nothing is stored unless source succeeds, and each partition gets all of its share
// or none. Parsing and compression happen here, in the caller's goroutine, before any lock.
func (s *Service) Write(ctx context.Context, t *Topic, options WriteOptions, source Source) (api.WriteReply, error) {
	if err := s.checkStorage(ctx, t.Tenant); err != nil {
		return api.WriteReply{}, err
	}
	// A partition that this gateway does not know may be one that another has just made.
	if options.Partition != 0 && options.check(t) != nil {
		var err error
		if t, err = s.settled(ctx, t); err != nil {
			return api.WriteReply{}, err
		}
	}
	reply := api.WriteReply{Partitions: []api.Written{}}
	for range maxReroutes {
		shares, err := s.route(ctx, t, options, source)
		if err != nil {
			return api.WriteReply{}, err
		}
		refused, err := s.store(ctx, t, shares, &reply)
		if err != nil || len(refused) == 0 {
			slices.SortStableFunc(reply.Partitions, func(a, b api.Written) int { return cmp.Compare(a.Partition, b.Partition) })
			return reply, err
		}
		if t, err = s.settled(ctx, t); err != nil {
			return api.WriteReply{}, err
		}
		source = func(emit func(*record.Record) error) (failure error) {
			err := record.Each(refused, func(r *record.Record) { failure = cmp.Or(failure, emit(r)) })
			return cmp.Or(failure, err)
		}
	}
	return api.WriteReply{}, errRestless()
}

func (s *Service) route(ctx context.Context, t *Topic, options WriteOptions, source Source) ([]routed, error) {
	r, err := s.newRouter(t, options)
	if err != nil {
		return nil, err
	}
	if r.when != nil {
		turn := s.filters.turns.Ticket(t.Tenant)
		defer turn.Leave()
		if err := turn.Enter(ctx, 1); err != nil {
			return nil, err
		}
	}
	if err := source(r.add); err != nil {
		return nil, err
	}
	return r.close()
}

// store appends shares and adds them to the reply. It returns the records of those that must be routed again.
func (s *Service) store(ctx context.Context, t *Topic, shares []routed, reply *api.WriteReply) (refused []record.Frame, err error) {
	firsts, outcomes := make([]record.Offset, len(shares)), make([]error, len(shares))
	one := func(i int) {
		firsts[i], outcomes[i] = s.append(ctx, t.Key(shares[i].partition), shares[i].appendRequest)
	}
	if len(shares) == 1 {
		one(0)
	} else {
		var g errgroup.Group
		g.SetLimit(parallel)
		for i := range shares {
			g.Go(func() error { one(i); return nil })
		}
		_ = g.Wait() // The errors are in outcomes.
	}
	for i, share := range shares {
		if errors.Is(outcomes[i], errStaleRouting) {
			refused = append(refused, share.frames...)
			continue
		}
		written := api.Written{Partition: share.partition, FirstOffset: firsts[i], Count: record.Count(share.frames)}
		reply.Count, reply.Partitions, err = reply.Count+written.Count, append(reply.Partitions, written), cmp.Or(err, outcomes[i])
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
