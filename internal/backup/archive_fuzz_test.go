package backup

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log/journal/state"
)

// FuzzScan: a restore reads the spans that scan reports with no further check, so each must be whole frames of one kind.
// The checksum is added here, or the fuzzer would never get an archive accepted.
func FuzzScan(f *testing.F) {
	for _, frames := range []func(*writer) error{snapshotFrames, segmentFrames, bucketManifestFrames} {
		var seed bytes.Buffer
		a := newWriter(&seed)
		if err := errors.Join(frames(a), a.out.Flush()); err != nil {
			f.Fatal(err)
		}
		f.Add(seed.Bytes()[len(magic):])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var archive bytes.Buffer
		a := newWriter(&archive)
		if err := errors.Join(a.write(content), a.finish()); err != nil {
			t.Fatal(err)
		}
		whole := archive.Bytes()
		c, err := scan(&archive)
		if err != nil {
			if api.CodeOf(err) != api.InvalidArgument {
				t.Fatalf("got %v, want invalid_argument", err)
			}
			return
		}
		fitsVersion := c.Version == version || c.Version == snapshotsVersion && c.Partitions == len(c.logs)
		if c.Bytes != int64(len(whole)) || !fitsVersion {
			t.Fatalf("an archive of %d bytes gave %+v", len(whole), c)
		}
		holdsOnly := func(want byte, from, to int64) (size int64) {
			for span := (frames{in: bytes.NewReader(whole[from:to])}); ; {
				kind, data, err := span.next()
				if errors.Is(err, io.EOF) {
					return size
				}
				size += int64(len(data))
				if err != nil || kind != want {
					t.Fatalf("bytes %d to %d hold a frame %q, want %q: %v", from, to, kind, want, err)
				}
			}
		}
		for _, table := range c.tables {
			holdsOnly(entryFrame, table.from, table.to)
		}
		for _, log := range c.logs {
			holdsOnly(chunkFrame, log.chunks.from, log.chunks.to)
		}
		for name, segment := range c.segments {
			if size := holdsOnly(chunkFrame, segment.from, segment.to); size != segment.size {
				t.Fatalf("segment %s has %d bytes, and is said to have %d", name, size, segment.size)
			}
		}
		for _, states := range c.states {
			for _, topic := range states {
				for _, piece := range topic.Pieces {
					size := max(c.segments[piece.Segment].size, c.stored[piece.Segment].Size)
					if uint64(piece.Offset)+uint64(piece.Length) > uint64(size) {
						t.Fatalf("the piece %+v lies outside its segment", piece)
					}
				}
			}
		}
	})
}

// bucketManifestFrames refers to a segment and to a part, as a bucket's manifest does.
func bucketManifestFrames(a *writer) error {
	return errors.Join(
		a.json(manifestFrame, Manifest{Version: version, Regions: []string{"local"}}),
		a.stored(storedSegment{region: "local", journal: 1, NewSegment: state.NewSegment{Name: "1-A", Size: 10}}),
		a.frame(partFrame, []byte("parts/1")),
	)
}
