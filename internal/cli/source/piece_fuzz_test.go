package source

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/weir/weir/internal/record"
)

// FuzzPieces: wherever a growing file is cut, its records can be written, a failure names a line, and the place can be stored.
func FuzzPieces(f *testing.F) {
	for _, s := range samples {
		f.Add([]byte(s.text), uint8(7), true)
		f.Add([]byte(inUTF16(s.text, false)), uint8(30), false)
	}
	f.Fuzz(func(t *testing.T, text []byte, step uint8, keep bool) {
		for _, format := range []Format{Auto, NDJSON, JSON, CSV, Lines, Records} {
			stored := []byte("{}")
			for offset, size := 0, 0; size < len(text); {
				size = min(size+1+int(step)+size/8, len(text))
				piece := Piece{Name: "stdin", Data: text[offset:size], Full: func() bool { return false }}
				if size == len(text) {
					piece.End = Ended
				}
				var place Place
				if err := json.Unmarshal(stored, &place); err != nil {
					t.Fatalf("as %s, the place %s: %v", format, stored, err)
				}
				used, err := ReadPiece(piece, &place, Options{Format: format, KeepInvalid: keep}, (*record.Record).Check)
				if _, namesLine := errors.AsType[*Error](err); err != nil && !namesLine || used < 0 || used > len(piece.Data) {
					t.Fatalf("as %s, %d of %d bytes were used: %v", format, used, len(piece.Data), err)
				}
				if err != nil {
					break
				}
				offset += used
				stored, err = json.Marshal(place)
				if err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}
