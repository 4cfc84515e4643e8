package topics

import (
	"encoding/base64"
	"reflect"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/wire"
	"github.com/weir/weir/internal/record"
)

func TestAWindowThatStopsAtItsLastRecordIsNarrowedInAFewReads(t *testing.T) {
	const end = maxWindow + 1
	size, reads := maxWindow, 0
	for ; size > 1; reads++ {
		size = offsetRange{end - record.Offset(size), end}.narrowed(end - 1)
	}
	if size != 1 || reads > 15 {
		t.Errorf("the window has %d records after %d reads; want 1 after 15 at most", size, reads)
	}
}

// FuzzDecodePlace adds the checksum itself, since hardly any input would get past it.
func FuzzDecodePlace(f *testing.F) {
	const terms = "terms"
	for _, p := range []searchPlace{{}, {time: 5, partition: 2, offset: 9}, {time: 7, ranges: []offsetRange{{40, 90}, {1, 1}}}} {
		for _, withEnds := range []bool{false, true} {
			f.Add(wire.Encode(nil, func(c *wire.Codec) { p.layout(c, &withEnds) }))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = decodePlace(string(body), terms) // It must not panic.
		text := base64.RawURLEncoding.EncodeToString(wire.AppendChecksum(append([]byte(terms), body...), 0)[len(terms):])
		p, err := decodePlace(text, terms)
		if err != nil {
			if api.CodeOf(err) != api.InvalidCursor {
				t.Fatalf("%x gave %v", body, err)
			}
			return
		}
		if again, err := decodePlace(p.encode(terms, true), terms); err != nil || !reflect.DeepEqual(again, p) {
			t.Errorf("%+v came back as %+v, with %v", p, again, err)
		}
		if _, err := decodePlace(text, "other"); err == nil {
			t.Errorf("%+v is taken by another search", p)
		}
	})
}
