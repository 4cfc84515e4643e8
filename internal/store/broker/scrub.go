package broker

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/weir/weir/internal/task"
)

const (
	// scrubRate is how many bytes a second the background check reads of this node's files.
	scrubRate = 4 << 20
	// scrubRest is the pause between two passes.
	scrubRest = 10 * time.Minute
	// writeTakes outlasts a write that was under way when its block was read.
	writeTakes = 500 * time.Millisecond
)

// suspect has a stream's files checked at once. An outside NATS has no disk here.
func (d *disk) suspect(stream string) {
	if d == nil {
		return
	}
	select {
	case d.suspects <- stream:
	default:
	}
}

// checkSuspects checks each stream that a reader has found wanting.
func (s *Server) checkSuspects(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case stream := <-s.disk.suspects:
			s.checkFiles(ctx, stream, nil)
		}
	}
}

// scrub makes one slow pass over this node's files. On a single node it reads only tables: journals and segments have
// checks of their own, and nothing here could mend them.
func (s *Server) scrub(ctx context.Context) time.Duration {
	s.checkStreams(ctx, func(stream Stream) bool { return s.clustered || stream.isTable() }, func(bytes int) error {
		return task.Sleep(ctx, time.Duration(bytes)*time.Second/scrubRate)
	})
	return scrubRest
}

// checkStreams checks the files of the streams that are wanted. pace may be nil.
func (s *Server) checkStreams(ctx context.Context, wanted func(Stream) bool, pace func(bytes int) error) {
	names, err := s.disk.streams()
	if err != nil {
		s.log.Warn("cannot list this node's streams to check them", "error", err)
	}
	for _, name := range names {
		if wanted(new(Conn).streamNamed(name)) {
			s.checkFiles(ctx, name, pace)
		}
	}
}

// checkFiles notes a stream as damaged if one of its blocks is.
func (s *Server) checkFiles(ctx context.Context, stream string, pace func(bytes int) error) {
	before := s.nats.Load()
	damage, err := findBadBlock(ctx, s.disk.streamDir(stream), pace)
	if err != nil && ctx.Err() == nil {
		s.log.Warn("cannot read a stream's files to check them", "stream", stream, "error", err)
	}
	// A restart meanwhile may have replaced the files.
	if damage != "" && s.nats.Load() == before {
		s.noteDamage(stream, damage)
	}
}

// findBadBlock describes the first damage in the blocks of a stream that is in use, if there is any.
func findBadBlock(ctx context.Context, streamDir string, pace func(bytes int) error) (string, error) {
	numbers, err := blockNumbers(streamDir)
	if err != nil {
		return "", err
	}
	for _, number := range numbers {
		block, err := checkBlock(streamDir, number)
		if err == nil && pace != nil {
			err = pace(block.size)
		}
		if err != nil {
			return "", err
		}
		if !block.damaged() {
			continue
		}
		if err := task.Sleep(ctx, writeTakes); err != nil {
			return "", err
		}
		again, err := checkBlock(streamDir, number)
		if err != nil {
			return "", err
		}
		if again.damaged() && again.sound == block.sound {
			return fmt.Sprintf("block %d is damaged at byte %d", number, block.sound), nil
		}
	}
	return "", nil
}

func logDamage(log *slog.Logger, stream, reason string) {
	log.Error("this node's copy of a stream is damaged", "stream", stream, "reason", reason)
}
