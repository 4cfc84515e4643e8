// Package zstdframe finds the frames of a zstd stream without decompressing them (RFC 8878, section 3.1).
package zstdframe

import "github.com/klauspost/compress/zstd"

const (
	blockHeaderSize   = 3
	checksumSize      = 4
	repeatedByteBlock = 1 // the type of a block that holds one byte, whatever its size
)

// Cut splits a stream after its first frame. If the stream does not start with a whole one, all of it is returned as the
// frame, with a zero header, and a decoder can say what is wrong.
func Cut(stream []byte) (header zstd.Header, frame, rest []byte) {
	if err := header.Decode(stream); err != nil {
		return zstd.Header{}, stream, nil
	}
	length := frameLength(header, stream)
	if length > len(stream) {
		return zstd.Header{}, stream, nil
	}
	return header, stream[:length], stream[length:]
}

// frameLength is more than the stream's if the frame is cut short.
func frameLength(header zstd.Header, stream []byte) int {
	length := header.HeaderSize
	if header.Skippable {
		return length + int(header.SkippableSize)
	}
	for isLast := false; !isLast; {
		if length+blockHeaderSize > len(stream) {
			return length + blockHeaderSize
		}
		block := int(stream[length]) | int(stream[length+1])<<8 | int(stream[length+2])<<16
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
	return length
}
