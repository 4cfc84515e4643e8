package record

import (
	"bytes"

	"github.com/klauspost/compress/zstd"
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
		length, plainLength, ok := measureZstdFrame(sent)
		if !ok || plainLength > uint64(len(body)) {
			return
		}
		// What the sender has hardly compressed is compressed again, since it would otherwise cost disk for good.
		if plainLength >= reuseFrom && uint64(length) <= plainLength/2 {
			p.parts = append(p.parts, compressedPart{plain: body[:plainLength], compressed: bytes.Clone(sent[:length])})
		}
		sent, body = sent[length:], body[plainLength:]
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

// measureZstdFrame returns the length of the frame that b starts with, and of its content (RFC 8878, section 3.1.1). It takes
// only a frame of a single segment, which states its content's length and asks a reader for no larger window than that.
func measureZstdFrame(b []byte) (length int, plainLength uint64, ok bool) {
	const blockHeaderSize, checksumSize, repeatedByteBlock = 3, 4, 1
	var header zstd.Header
	if err := header.Decode(b); err != nil || header.Skippable || !header.SingleSegment {
		return 0, 0, false
	}
	length = header.HeaderSize
	for isLast := false; !isLast; {
		if length+blockHeaderSize > len(b) {
			return 0, 0, false
		}
		block := int(b[length]) | int(b[length+1])<<8 | int(b[length+2])<<16
		isLast = block&1 != 0
		blockType, blockSize := block>>1&0b11, block>>3
		if blockType == repeatedByteBlock {
			blockSize = 1
		}
		length += blockHeaderSize + blockSize
	}
	if header.HasCheckSum {
		length += checksumSize
	}
	return length, header.FrameContentSize, length <= len(b)
}
