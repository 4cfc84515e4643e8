package broker

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/atomicfile"
)

// cuts says where messages have been taken out of a stream: at its very end, where a crash may have torn a write, or before.
type cuts struct{ tail, middle bool }

// dropBadMessages takes the damaged messages out of a stream's blocks, while NATS is not running. After a crash NATS would
// cut a block at its first bad message, and lose all that follows. After a clean stop it would go by its index, and write
// new messages behind the bad one, to lose them at the next crash.
//
// Of a stream that may be large, only the block that is being written is read.
func (d *disk) dropBadMessages(stream Stream, log *slog.Logger) (cut cuts, err error) {
	dir := d.streamDir(stream.name)
	numbers, err := blockNumbers(dir)
	if err != nil {
		return cut, err
	}
	for i, number := range numbers {
		isLast := i == len(numbers)-1
		if !isLast && (stream.kind == objectStream || stream.kind == logStream) {
			continue
		}
		b, err := readBlock(dir, number)
		if err != nil {
			return cut, err
		}
		check := b.check()
		if !check.damaged() {
			continue
		}
		kept := b.soundMessages()
		log.Warn("a block is torn or damaged, and its bad messages are dropped",
			"stream", stream.name, "block", number, "bytes_dropped", check.size-len(kept))
		if isLast && len(kept) == check.sound {
			cut.tail = true
		} else {
			cut.middle = true
		}
		if err := d.removeIndex(stream.name); err != nil {
			return cut, err
		}
		if err := atomicfile.Write(blockPath(dir, number), kept); err != nil {
			return cut, err
		}
	}
	return cut, nil
}

// soundMessages returns the block without its damage. After a bad message it tries each byte as the start of the next.
func (b block) soundMessages() (kept []byte) {
	for rest := b.data; len(rest) > 0; {
		length := 0
		if mayBeginMessage(rest) {
			length = soundLength(rest, b.hash)
		}
		kept = append(kept, rest[:length]...)
		rest = rest[max(1, length):]
	}
	return kept
}

// mayBeginMessage saves a checksum at nearly every byte. A message has a subject of Weir's, or is an empty note of a removal.
func mayBeginMessage(data []byte) bool {
	if len(data) < messageHead+checksumSize {
		return false
	}
	return bytes.HasPrefix(data[messageHead:], []byte("weir.")) || binary.LittleEndian.Uint32(data) == messageHead+checksumSize
}

// removeIndex has NATS rebuild a stream's state from its blocks.
func (d *disk) removeIndex(stream string) error {
	return os.RemoveAll(filepath.Join(d.streamDir(stream), "msgs", "index.db"))
}
