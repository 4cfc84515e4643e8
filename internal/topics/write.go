package topics

import (
	"cmp"
	"context"
	"errors"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
)

// WriteOptions says how a request's records are placed.
type WriteOptions struct {
	Key       string             // keys every record
	KeyField  string             // keys each JSON record by that field
	Partition record.PartitionID // picks the place; 0 leaves it to the keys
	Hash      *Hash              // picks the place by a point on the hash range, as it is
	Lane      api.Lane
	// StandIn sends records for a Partition that is read-only, or a canary's, to the one that has its keys, and does not refuse them.
	StandIn bool

	// A write with a producer and its sequence, or else with an idempotency key, is stored once however often it is repeated.
	Producer       string
	Sequence       uint64
	NextSequence   uint64 // zero for one more
	IdempotencyKey string

	// KeepInvalid stores a record whose KeyField is too long without a key, and has the reply count invalid records.
	KeepInvalid bool

	// Precompressed, if set, has the frames that the writer compressed. It is filled by the time that the source runs.
	Precompressed *record.Precompressed

	checked bool // the source has applied the limits on a writer's metadata, and Weir may have added to that
}

func (o WriteOptions) maxMeta() int {
	if o.checked || o.KeepInvalid {
		return record.MaxStoredMeta
	}
	return record.MaxMeta
}

// Source hands a request's records to emit, in order. emit copies what it keeps.
type Source = func(emit func(*record.Record) error) error

// Writer routes records to partitions, and appends them.
type Writer struct {
	service *Service
	dir     *Directory
	storage storageTotals
	format1 Format1Repeats // nil unless they are honoured
}

// NewWriter returns the writer of a service's topics.
func NewWriter(s *Service) *Writer { return &Writer{service: s, dir: s.dir} }

// Write stores a request's records, in all their partitions or in none. Parsing and compression happen here, in the caller's
// goroutine, before any lock.
func (w *Writer) Write(ctx context.Context, t *Topic, options WriteOptions, source Source) (api.WriteReply, error) {
	if !options.KeepInvalid {
		return w.write(ctx, t, options, source)
	}
	var invalid int
	reply, err := w.write(ctx, t, options, markInvalid(source, options, &invalid))
	if err == nil {
		reply.Invalid = invalid
	}
	return reply, err
}

func (w *Writer) write(ctx context.Context, t *Topic, options WriteOptions, source Source) (api.WriteReply, error) {
	if err := w.CheckStorage(ctx, t.Tenant); err != nil {
		return api.WriteReply{}, err
	}
	// A partition that this gateway does not know may be one that another has just made.
	if options.Partition != 0 && options.check(t) != nil {
		var err error
		t, err = w.service.latest(ctx, t)
		if err != nil {
			return api.WriteReply{}, err
		}
	}
	write := &log.Write{Topic: t.ID}
	source = identify(write, options, source)
	mayRepeatFormat1 := options.IdempotencyKey != "" && w.format1 != nil && w.format1.Possible()
	if !mayRepeatFormat1 || options.check(t) != nil {
		return w.store(ctx, t, write, options, source)
	}
	stored, rest, err := w.skipFormat1(ctx, t, options, source)
	if err != nil {
		return api.WriteReply{}, err
	}
	reply, err := w.store(ctx, t, write, options, rest)
	return withFormat1(reply, stored), err
}

// store routes and appends, and does so again if the routing has changed meanwhile.
func (w *Writer) store(ctx context.Context, t *Topic, write *log.Write, options WriteOptions, source Source) (api.WriteReply, error) {
	for range maxReroutes {
		if err := options.check(t); err != nil {
			return w.answerRepeat(ctx, write, options, source, err)
		}
		frames, err := w.route(ctx, t, options, source)
		if err != nil {
			return api.WriteReply{}, err
		}
		if len(frames) == 0 && options.Producer == "" {
			return replyOf(nil), nil
		}
		write.Routing, write.Frames = t.Version, frames
		spans, err := w.service.log.Append(ctx, *write)
		if !errors.Is(err, log.ErrStaleRouting) {
			return replyOf(spans), explainSequence(err, options)
		}
		t, err = w.service.latest(ctx, t)
		if err != nil {
			return api.WriteReply{}, err
		}
		source = recordsOf(frames)
	}
	return api.WriteReply{}, errRoutingChurn()
}

func (w *Writer) route(ctx context.Context, t *Topic, options WriteOptions, source Source) ([]log.Frame, error) {
	r, err := w.newRouter(t, options)
	if err != nil {
		return nil, err
	}
	if err := w.feed(ctx, t, r, source, r.add); err != nil {
		return nil, err
	}
	return r.close()
}

// feed runs a source, in the tenant's turn if the router has a filter to run.
func (w *Writer) feed(ctx context.Context, t *Topic, r *router, source Source, add func(*record.Record) error) error {
	if r.when != nil {
		endTurn, err := w.service.filters.TakeTurn(ctx, t.Tenant)
		if err != nil {
			return err
		}
		defer endTurn()
	}
	return source(add)
}

// recordsOf is the source for routing frames again. Records with one key keep their order.
func recordsOf(frames []log.Frame) Source {
	return func(emit func(*record.Record) error) (failure error) {
		for _, f := range frames {
			err := f.Open(func(r *record.Reader) {
				for failure == nil && r.Next() {
					failure = emit(&r.Record)
				}
			})
			failure = cmp.Or(failure, err)
		}
		return failure
	}
}

func replyOf(spans []log.Span) api.WriteReply {
	reply := api.WriteReply{Partitions: make([]api.Written, len(spans))}
	for i, span := range spans {
		reply.Count += span.Count
		reply.Partitions[i] = api.Written{Partition: span.Partition, FirstOffset: span.First, Count: span.Count}
	}
	return reply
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
	if o.StandIn {
		return t.CheckPartition(o.Partition)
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
