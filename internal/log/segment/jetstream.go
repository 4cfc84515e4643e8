package segment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/store/broker"
)

// parallelChunks keeps a put from taking more than its share of the disk from the journal.
const parallelChunks = 4

// SpareSuffix ends the name of an object that is a second copy of another.
const SpareSuffix = "-spare"

// JetStream is the Store that needs nothing installed. An object is chunks of PageSize, under the keys NAME.0, NAME.1
// and so on of a stream. Spare copies have a stream of their own, since NATS drops what follows a damaged message in its file.
type JetStream struct {
	objects, spares lazyStream
}

// lazyStream is made at the first put.
type lazyStream struct {
	broker.Stream
	exists atomic.Bool
	// A replicated stream answers nobody while it is being made, so other puts must wait for that here.
	creating sync.Mutex
}

func (s *lazyStream) ensure(ctx context.Context) error {
	s.creating.Lock()
	defer s.creating.Unlock()
	if s.exists.Load() {
		return nil
	}
	// A journal's state knows which objects there should be, so a stream that was lost can be made anew.
	err := s.Recreate(ctx)
	s.exists.Store(err == nil)
	return err
}

// NewJetStream returns the store that is kept in the stream with that name.
func NewJetStream(conn *broker.Conn, name string) *JetStream {
	return &JetStream{objects: lazyStream{Stream: conn.Objects(name)}, spares: lazyStream{Stream: conn.Objects(name + SpareSuffix)}}
}

func (s *JetStream) streamOf(name string) *lazyStream {
	if strings.HasSuffix(name, SpareSuffix) {
		return &s.spares
	}
	return &s.objects
}

func chunkKey(name string, index int64) string { return name + "." + strconv.FormatInt(index, 10) }

// Put is Store's.
func (s *JetStream) Put(ctx context.Context, name string, data []byte) error {
	stream := s.streamOf(name)
	if err := stream.ensure(ctx); err != nil {
		return err
	}
	puts, ctx := errgroup.WithContext(ctx)
	puts.SetLimit(parallelChunks)
	for index, chunk := range slices.Collect(slices.Chunk(data, PageSize)) {
		puts.Go(func() error { return stream.Put(ctx, chunkKey(name, int64(index)), chunk) })
	}
	err := puts.Wait()
	if err != nil {
		stream.exists.Store(false)
	}
	return err
}

func isMissing(err error) bool {
	return errors.Is(err, broker.ErrNoMessage) || errors.Is(err, broker.ErrNoStream) || errors.Is(err, broker.ErrLost)
}

// Read is Store's.
func (s *JetStream) Read(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	var data []byte
	for end := offset + length; offset < end; {
		chunk, err := s.streamOf(name).GetUnchanging(ctx, chunkKey(name, offset/PageSize))
		missing := isMissing(err)
		if err != nil && !missing {
			return nil, err
		}
		from := offset % PageSize
		if missing || from >= int64(len(chunk)) {
			break
		}
		part := chunk[from:min(int64(len(chunk)), from+end-offset)]
		if data == nil {
			data = slices.Clip(part)
		} else {
			data = append(data, part...)
		}
		offset += int64(len(part))
		if len(chunk) < PageSize {
			break
		}
	}
	if data == nil {
		return nil, fmt.Errorf("%s at byte %d: %w", name, offset, ErrNotFound)
	}
	return data, nil
}

// Delete is Store's.
func (s *JetStream) Delete(ctx context.Context, name string) error {
	if err := s.streamOf(name).PurgeUnder(ctx, name); !errors.Is(err, broker.ErrNoStream) {
		return err
	}
	return nil
}

// List is Store's.
func (s *JetStream) List(ctx context.Context) ([]string, error) {
	var names []string
	for _, stream := range []*lazyStream{&s.objects, &s.spares} {
		keys, err := stream.Keys(ctx)
		if err != nil && !errors.Is(err, broker.ErrNoStream) {
			return nil, err
		}
		for _, key := range keys {
			name, _, _ := strings.Cut(key, ".")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
