package broker

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/minio/highwayhash"
)

// FuzzBlockDamage: whatever lies between two sound messages, both are salvaged, and what is salvaged passes the check.
func FuzzBlockDamage(f *testing.F) {
	hash, err := highwayhash.NewDigest64(make([]byte, highwayhash.Size))
	if err != nil {
		f.Fatal(err)
	}
	first, last := storedMessage(hash, 1, "", "one"), storedMessage(hash, 3, "", "three")
	withHeaders := storedMessage(hash, 2, "NATS/1.0\r\nA: b\r\n\r\n", "two")
	f.Add(withHeaders)
	f.Add(withHeaders[:len(withHeaders)-1])
	f.Add(bytes.Repeat([]byte{0xff}, 40))
	f.Add(make([]byte, 40))
	f.Fuzz(func(t *testing.T, between []byte) {
		b := block{data: slices.Concat(first, between, last), hash: hash}
		check, kept := b.check(), b.soundMessages()
		if check.sound < len(first) || check.sound > check.size || len(kept) > check.size {
			t.Fatalf("the check gave %+v, and %d bytes were kept", check, len(kept))
		}
		if !bytes.HasPrefix(kept, first) || !bytes.HasSuffix(kept, last) {
			t.Fatalf("a sound message is missing from %q", kept)
		}
		if again := (block{data: kept, hash: hash}).check(); again.damaged() {
			t.Fatalf("what was kept is damaged: %+v", again)
		}
	})
}

// storedMessage lays a message out as NATS does in a block.
func storedMessage(hash *highwayhash.Digest64, seq uint64, headers, data string) []byte {
	const subject = "weir.a"
	order := binary.LittleEndian
	seqAndTime := order.AppendUint64(order.AppendUint64(nil, seq), 1)
	var headersLength []byte
	var flag uint32
	if headers != "" {
		headersLength, flag = order.AppendUint32(nil, uint32(len(headers))), hasHeadersBit
	}
	hash.Reset()
	_, _ = hash.Write(slices.Concat(seqAndTime, []byte(subject+headers+data))) // A write to a hash never fails.
	subjectLength := order.AppendUint16(nil, uint16(len(subject)))
	rest := slices.Concat(seqAndTime, subjectLength, []byte(subject), headersLength, []byte(headers+data), hash.Sum(nil))
	return append(order.AppendUint32(nil, uint32(4+len(rest))|flag), rest...)
}
