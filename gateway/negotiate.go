package gateway

import (
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/record"
)

// encoder is what gzip's and zstd's writers share.
type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
	Flush() error
}

// coding is a Content-Encoding, with its idle encoders.
type coding struct {
	name string
	pool sync.Pool
}

// The constructors fail only on their options, which are constants.
var (
	gzipCoding = &coding{name: "gzip", pool: sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return w
	}}}
	zstdCoding = &coding{name: "zstd", pool: sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(512<<10))
		return w
	}}}
)

// chooseCoding returns the coding that the caller likes best, or nil. In a tie zstd wins, being faster and smaller.
func chooseCoding(header http.Header) *coding {
	accepted := header["Accept-Encoding"]
	gzipped, named := quality(accepted, "gzip")
	if !named {
		gzipped, _ = quality(accepted, "*")
	}
	zstandard, _ := quality(accepted, "zstd")
	plain, _ := quality(accepted, "identity")
	switch best := max(gzipped, zstandard); {
	case best == 0 || best < plain:
		return nil
	case best == zstandard:
		return zstdCoding
	}
	return gzipCoding
}

// wantsBinary reports whether the caller asks for the binary format by name, and likes it no less than JSON.
func wantsBinary(header http.Header) bool {
	binary, _ := quality(header["Accept"], record.MediaType)
	text, _ := quality(header["Accept"], jsonType)
	return binary > 0 && binary >= text
}

// wantsStamps reports whether the caller can read the version of the binary format in which chunks have stamps.
func wantsStamps(header http.Header) bool {
	for _, line := range header["Accept"] {
		for item := range strings.SplitSeq(line, ",") {
			mediaType, parameters, err := mime.ParseMediaType(item)
			if err == nil && mediaType == record.MediaType {
				return parameters["version"] == record.StampedVersion
			}
		}
	}
	return false
}

// quality returns the weight that the lines of an Accept or Accept-Encoding header give to a name.
func quality(lines []string, name string) (q float64, named bool) {
	for _, line := range lines {
		for item := range strings.SplitSeq(line, ",") {
			candidate, parameters, _ := strings.Cut(item, ";")
			if !strings.EqualFold(strings.TrimSpace(candidate), name) {
				continue
			}
			for parameter := range strings.SplitSeq(parameters, ";") {
				if key, value, _ := strings.Cut(strings.TrimSpace(parameter), "="); strings.EqualFold(key, "q") {
					if weight, err := strconv.ParseFloat(value, 64); err == nil && weight > 0 {
						return weight, true
					}
					return 0, true
				}
			}
			return 1, true
		}
	}
	return 0, false
}
