package backup

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/weir/weir/internal/api"
)

// FuzzScan: a restore reads the spans that scan reports with no further check, so each must be whole frames of one kind.
// The checksum is added here, or the fuzzer would never get an archive accepted.
func FuzzScan(f *testing.F) {
	var seed bytes.Buffer
	a := newWriter(&seed)
	if err := errors.Join(
		a.json(manifestFrame, Manifest{Version: version}), a.frame(tableFrame, []byte(controlTable)), a.entry("tenant.1", []byte("{}")),
		a.frame(chunkFrame, []byte("a")), a.json(logFrame, logEntry{Name: "one"}), a.frame(chunkFrame, []byte("b")),
		a.frame(dropFrame, []byte("one")), a.frame(chunkFrame, nil), a.json(logFrame, logEntry{Name: "two"}), a.out.Flush(),
	); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes()[len(magic):])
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
		if c.Bytes != int64(len(whole)) || c.Partitions != len(c.logs) || c.Version != version {
			t.Fatalf("an archive of %d bytes gave %+v", len(whole), c)
		}
		holdsOnly := func(want byte, from, to int64) {
			for span := (frames{in: bytes.NewReader(whole[from:to])}); ; {
				kind, _, err := span.next()
				if errors.Is(err, io.EOF) {
					return
				}
				if err != nil || kind != want {
					t.Fatalf("bytes %d to %d hold a frame %q, want %q: %v", from, to, kind, want, err)
				}
			}
		}
		for _, table := range c.tables {
			holdsOnly(entryFrame, table.from, table.to)
		}
		for _, log := range c.logs {
			holdsOnly(chunkFrame, log.from, log.to)
		}
	})
}
