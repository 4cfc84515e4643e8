package ingest

import (
	"bytes"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sample"
)

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	return compress(&out, gzip.NewWriter(&out), data)
}

// zstded declares no size for more than a block of data, as a streaming sender does not.
func zstded(data []byte) []byte {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest))
	return compress(&out, w, data)
}

func compress(out *bytes.Buffer, w io.WriteCloser, data []byte) []byte {
	_, _ = w.Write(data) // Writes to memory do not fail.
	_ = w.Close()
	return out.Bytes()
}

func TestReadBody(t *testing.T) {
	lines, mebibyte := sample.New(1).Lines(2000), make([]byte, 1<<20)
	full := make([]byte, record.MaxRequest)
	for name, c := range map[string]struct {
		encoding   string
		wire, want []byte
	}{
		"plain":      {"", lines, lines},
		"identity":   {"identity", lines, lines},
		"gzip":       {" GZIP", gzipped(lines), lines},
		"zstd":       {"zstd", zstded(lines), lines},
		"empty gzip": {"gzip", nil, nil},
		"full":       {"", full, full},
		"full gzip":  {"gzip", bytes.Repeat(gzipped(mebibyte), 16), full},
		"full zstd":  {"zstd", bytes.Repeat(zstded(mebibyte), 16), full},
	} {
		for _, hint := range []int64{-1, int64(len(c.wire))} {
			body, release, err := ReadBody(bytes.NewReader(c.wire), c.encoding, hint)
			if err != nil || !bytes.Equal(body, c.want) {
				t.Errorf("%s, hint %d: got %d bytes, %v; want %d", name, hint, len(body), err, len(c.want))
			}
			release()
		}
	}
}

func TestReadBodyRefuses(t *testing.T) {
	lines := sample.New(1).Lines(100)
	cut := func(b []byte) io.Reader { return bytes.NewReader(b[:len(b)-3]) }
	for name, c := range map[string]struct {
		encoding string
		wire     io.Reader
		hint     int64
		code     api.Code
		text     string
	}{
		"unknown encoding": {"br", nil, 0, api.UnsupportedType, `"br"`},
		"declared large":   {"", nil, record.MaxRequest + 1, api.TooLarge, "16 MiB"},
		"one byte over":    {"", bytes.NewReader(make([]byte, record.MaxRequest+1)), -1, api.TooLarge, "16 MiB"},
		"not gzip":         {"gzip", bytes.NewReader(lines), 0, api.InvalidArgument, "not gzip"},
		"not zstd":         {"zstd", bytes.NewReader(lines), 0, api.InvalidArgument, "not zstd"},
		"cut gzip":         {"gzip", cut(gzipped(lines)), 0, api.InvalidArgument, "damaged"},
		"cut zstd":         {"zstd", cut(zstded(lines)), 0, api.InvalidArgument, "damaged"},
		"huge window":      {"zstd", strings.NewReader("\x28\xb5\x2f\xfd\x00\x88\x09\x00\x00x"), 0, api.TooLarge, "window"},
		"hung up":          {"", iotest.ErrReader(io.ErrUnexpectedEOF), 9, api.InvalidArgument, "whole"},
	} {
		t.Run(name, func(t *testing.T) {
			_, release, err := ReadBody(c.wire, c.encoding, c.hint)
			release()
			wantError(t, err, c.code, c.text)
		})
	}
}

func TestABombIsRefusedInBoundedMemory(t *testing.T) {
	mebibyte := make([]byte, 1<<20)
	// One frame of no declared size, whose blocks each repeat a byte 128 Ki times.
	oneFrame := append([]byte("\x28\xb5\x2f\xfd\x00\x58"), bytes.Repeat([]byte("\x02\x00\x10x"), 16<<10)...)
	for _, c := range []struct {
		encoding string
		wire     []byte
	}{
		{"gzip", bytes.Repeat(gzipped(mebibyte), 2048)},
		{"zstd", bytes.Repeat(zstded(mebibyte), 2048)},
		{"zstd", oneFrame},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := ReadBody(bytes.NewReader(c.wire), c.encoding, int64(len(c.wire)))
		runtime.ReadMemStats(&after)
		wantError(t, err, api.TooLarge, "16 MiB")
		if used := after.TotalAlloc - before.TotalAlloc; used > 12*record.MaxRequest {
			t.Errorf("2 GiB in %s allocated %d MiB in all", c.encoding, used>>20)
		}
	}
}
