package record

import (
	"bytes"

	"github.com/weir/weir/internal/codec/zstdframe"
)

// reuseFrom is the size of a frame's data from which a binary write compresses it by itself, so that it can be stored as it came.
const reuseFrom = 16 << 10

// Precompressed holds the parts of a binary write that its sender compressed one by one. A Builder that arrives at the very
// bytes of the next part takes the sender's compression, and saves its own. The zero value has none.
type Precompressed struct{ parts []compressedPart }

type compressedPart struct{ plain, compressed []byte }

// Collect finds the parts of a body that was sent as several zstd frames. body must be what sent decompresses to, and must
// stay valid while a Builder uses the parts.
func (p *Precompressed) Collect(sent, body []byte) {
	if !bytes.HasPrefix(body, []byte(magicV1)) {
		return
	}
	for len(sent) > 0 {
		header, frame, rest := zstdframe.Cut(sent)
		// A frame of a single segment states its content's length, and asks a reader for no larger window than that.
		if !header.SingleSegment || header.FrameContentSize > uint64(len(body)) {
			return
		}
		plain := body[:header.FrameContentSize]
		// What the sender has hardly compressed is compressed again, since it would otherwise cost disk for good.
		if len(plain) >= reuseFrom && len(frame) <= len(plain)/2 {
			p.parts = append(p.parts, compressedPart{plain: plain, compressed: bytes.Clone(frame)})
		}
		sent, body = rest, body[len(plain):]
	}
}

// take returns the next part, compressed, if that is plain. Otherwise it returns nil.
func (p *Precompressed) take(plain []byte) []byte {
	if p == nil || len(p.parts) == 0 || !bytes.Equal(p.parts[0].plain, plain) {
		return nil
	}
	compressed := p.parts[0].compressed
	p.parts = p.parts[1:]
	return compressed
}
