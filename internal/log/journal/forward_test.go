package journal

import (
	"bytes"
	"testing"

	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
)

// FuzzForwarded requires that a request which a sequencer takes makes an entry that every gateway can read and apply.
func FuzzForwarded(f *testing.F) {
	write := &state.Write{Topic: "t", Producer: "p", Frames: []state.Frame{{Length: 3, Shares: []record.Share{{Partition: 2, Count: 1}}}}}
	for _, seed := range []forwarded{
		{1, write, []byte("abc")},
		{1, &state.Mark{Topic: "t", Routing: 2}, nil},
		{1, &state.SwapCheckpoints{Group: "g", Swaps: []state.Swap{{Key: record.PartitionKey{Topic: "t", Partition: 1}}}}, nil},
	} {
		f.Add(wire.Encode(nil, seed.layout))
	}
	reply := forwardReply{taken: true, outcome: state.Outcome{Seq: 3, Spans: []record.Span{{Partition: 1, First: 5, Count: 2}}}}
	f.Add(wire.Encode(nil, reply.layout))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = wire.Decode(data, new(forwardReply).layout) // It must not panic.
		var taken forwarded
		if wire.Decode(data, taken.layout) != nil {
			return
		}
		message := (&state.Entry{Seq: 1, Requests: []state.Request{taken.request}}).Encode(0)
		entry, err := state.DecodeEntry(message)
		must(t, err)
		outcomes, err := state.New().Apply(entry)
		must(t, err)
		sent, received := forwardReply{outcome: outcomes[0]}, forwardReply{}
		encoded := wire.Encode(nil, sent.layout)
		must(t, wire.Decode(encoded, received.layout))
		if !bytes.Equal(wire.Encode(nil, received.layout), encoded) {
			t.Fatalf("the outcome %+v arrives as %+v", sent.outcome, received.outcome)
		}
	})
}
