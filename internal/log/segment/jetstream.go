package segment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/store/broker"
)

// parallelChunks keeps a put from taking more than its share of the disk from the journal.
const parallelChunks = 4

// JetStream is the Store that needs nothing installed. An object is chunks of PageSize, under the keys NAME.0, NAME.1
// and so on of one stream, which is made at the first put.
type JetStream struct {
	stream broker.Stream
	exists atomic.Bool
}

// NewJetStream returns the store that is kept in the stream with that name.
func NewJetStream(conn *broker.Conn, name string) *JetStream {
	return &JetStream{stream: conn.Objects(name)}
}

func chunkKey(name string, index int64) string { return name + "." + strconv.FormatInt(index, 10) }

// Put is Store's.
func (s *JetStream) Put(ctx context.Context, name string, data []byte) error {
	if !s.exists.Load() {
		if err := s.stream.Create(ctx); err != nil {
			return err
		}
		s.exists.Store(true)
	}
	puts, ctx := errgroup.WithContext(ctx)
	puts.SetLimit(parallelChunks)
	for index, chunk := range slices.Collect(slices.Chunk(data, PageSize)) {
		puts.Go(func() error { return s.stream.Put(ctx, chunkKey(name, int64(index)), chunk) })
	}
	return puts.Wait()
}

// Read is Store's.
func (s *JetStream) Read(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	var data []byte
	for end := offset + length; offset < end; {
		chunk, err := s.stream.GetUnchanging(ctx, chunkKey(name, offset/PageSize))
		missing := errors.Is(err, broker.ErrNoMessage) || errors.Is(err, broker.ErrNoStream)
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
	if err := s.stream.PurgeUnder(ctx, name); !errors.Is(err, broker.ErrNoStream) {
		return err
	}
	return nil
}

// List is Store's.
func (s *JetStream) List(ctx context.Context) ([]string, error) {
	keys, err := s.stream.Keys(ctx)
	if errors.Is(err, broker.ErrNoStream) {
		return nil, nil
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i], _, _ = strings.Cut(key, ".")
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
