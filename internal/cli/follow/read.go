package follow

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cli/source"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
)

const (
	batchBytes = 4 << 20
	firstPiece = 256 << 10
	// quietAfter is how long a file must be unchanged before a record at its end is taken to be whole.
	quietAfter = time.Second
)

// fill reads from the logs in turn until the batch is full. Its error is a bad record that is not to be kept.
func (f *follower) fill(batch *client.Batch) error {
	var logs [][]*file
	for files := f.state.Files; len(files) > 0; {
		n := 1
		for n < len(files) && files[n].Log == files[0].Log {
			n++
		}
		logs, files = append(logs, files[:n]), files[n:]
	}
	for range logs {
		f.turn = (f.turn + 1) % len(logs)
		for _, file := range logs[f.turn] {
			done, err := f.read(file, batch)
			if err != nil || batch.Size() >= batchBytes {
				return err
			}
			if !done {
				break
			}
		}
	}
	return nil
}

// end says what may follow the bytes that the file has now.
func (f *file) end() source.End {
	switch quiet := time.Since(f.changed) >= quietAfter; {
	case f.compressed() && (quiet || !f.Live), quiet && (!f.Live || f.Deleted):
		return source.Ended
	case quiet:
		return source.Paused
	}
	return source.Growing
}

// read adds a file's new records to the batch. It reports whether the log's next file may be read.
func (f *follower) read(file *file, batch *client.Batch) (done bool, fault error) {
	if file.lost() || file.refused || file.drained() {
		return true, nil
	}
	end := file.end()
	if file.ReadSize == file.Size && file.ReadEnd >= end {
		return end == source.Ended, nil
	}
	c, err := f.acquire(file)
	if err == nil {
		err = f.readRecords(file, c, end, batch)
		f.putBack(file, c)
	}
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return file.drained(), nil
	case errors.Is(err, errMoved):
		f.nextScan = time.Now()
		return false, nil
	case unreadable:
		f.sayReadFailure(file, err)
		return true, nil
	case !f.Reading.KeepInvalid && file.Live:
		return false, err
	}
	if _, bad := errors.AsType[*source.Error](err); bad && !f.Reading.KeepInvalid && file.Place.Format != "" {
		return false, err
	}
	file.refused = true
	f.say("%s is left out after line %d: %v", file.Path, file.Place.Lines, err)
	return true, nil
}

func (f *follower) sayReadFailure(file *file, err error) {
	if !errors.Is(err, errMoved) {
		f.sayOnce("%s cannot be read for now: %v", file.Path, err)
	}
}

// readRecords reads piece after piece, until the batch is full or the file has no more whole records.
func (f *follower) readRecords(file *file, c *content, end source.End, batch *client.Batch) error {
	full := func() bool { return batch.Size() >= batchBytes }
	emit := f.emitter(file.Log, batch)
	for size := firstPiece; !full(); {
		behind := int(min(file.Offset, tailBytes))
		data, damage := f.readPiece(file, c, behind, size)
		if file.Live && errors.Is(damage, io.ErrUnexpectedEOF) {
			damage, end = nil, source.Growing // The archive is still being written.
		}
		if len(data) <= behind && damage != nil {
			return damage
		}
		piece := source.Piece{Name: file.Log, Data: data[min(behind, len(data)):], Full: full}
		last := len(piece.Data) < size
		// What has come since the scan shows that the file is not at rest.
		if last && damage == nil && (c.compressed() || file.Offset+int64(len(piece.Data)) == file.Size) {
			piece.End = end
		}
		before := file.position
		used, err := f.parse(file, piece, emit)
		if file.Place != before.Place || used > 0 {
			if file.Before == nil {
				file.Before = &before
			}
			f.unsaved = true
		}
		if used > 0 {
			file.Offset += int64(used)
			file.Tail = crc32.ChecksumIEEE(data[max(behind+used-tailBytes, 0) : behind+used])
		}
		switch {
		case err != nil, full():
			return err
		case last && (used == 0 || used == len(piece.Data)):
			file.ReadSize, file.ReadEnd = file.Size, piece.End
			f.unsaved = f.unsaved || c.compressed()
			c.rewind()
			return damage
		case used == 0:
			size = min(2*size, source.MaxPiece)
		}
	}
	return nil
}

// readPiece returns the bytes around the file's offset, if it is still the same file once they have been read.
func (f *follower) readPiece(file *file, c *content, behind, size int) ([]byte, error) {
	if len(f.buffer) < behind+size {
		f.buffer = make([]byte, tailBytes+size)
	}
	data, err := c.read(f.buffer[:behind+size], file.Offset-int64(behind))
	if err != nil || c.compressed() {
		return data, err
	}
	head, err := c.head()
	if err != nil {
		return nil, err
	}
	same, err := file.isIn(c)
	if err != nil {
		return nil, err
	}
	if !same {
		f.disown(file)
		return nil, errMoved
	}
	if len(head) > file.Head.Length {
		file.Head = fingerprintOf(head)
	}
	return data, nil
}

func (f *follower) parse(file *file, piece source.Piece, emit source.Emit) (used int, err error) {
	if file.Place.Format != "" {
		return source.ReadPiece(piece, &file.Place, f.Reading, emit)
	}
	// A writer that does not append leaves a hole where the file was truncated under it. One NUL may be UTF-16.
	if hole := len(piece.Data) - len(bytes.TrimLeft(piece.Data, "\x00")); hole > 1 || hole == 1 && file.Offset > 0 {
		f.sayOnce("%s: the NUL bytes at its start were left out", file.Log)
		return hole, nil
	}
	return source.ReadPiece(piece, &file.Place, f.Reading, emit)
}

// emitter returns what adds a log's records to the batch.
func (f *follower) emitter(log string, batch *client.Batch) source.Emit {
	messageOf := f.Messages(log)
	add := func(r *record.Record) error { return batch.Add(messageOf(r)) }
	return func(r *record.Record) error {
		if f.Skip > 0 {
			f.Skip--
			return nil
		}
		err := add(r)
		if err == nil || !f.Reading.KeepInvalid {
			return err
		}
		// A record's own headers may leave no room for the file's.
		if len(r.Meta) > 0 {
			if err := ingest.KeepWith(r.Key, nil, r.Meta, "the metadata of the next record: "+err.Error(), add); err != nil {
				return err
			}
		}
		return ingest.KeepWith(r.Key, nil, r.Body, err.Error(), add)
	}
}
