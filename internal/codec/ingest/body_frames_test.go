package ingest

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestABodyOfManyZstdFramesIsNotCopiedForEach(t *testing.T) {
	const frames, size = 2000, 2 << 10
	encoder, _ := zstd.NewWriter(nil)
	sent := bytes.Repeat(encoder.EncodeAll(bytes.Repeat([]byte("a"), size), nil), frames)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	body, release, err := ReadBody(bytes.NewReader(sent), "zstd", 0)
	runtime.ReadMemStats(&after)
	defer release()
	if err != nil || len(body) != frames*size {
		t.Fatalf("got %d bytes and %v", len(body), err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 20*frames*size {
		t.Errorf("a body of %d bytes allocated %d", len(body), allocated)
	}
}
