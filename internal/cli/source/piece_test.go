package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/record"
)

func TestPiecesGiveTheRecordsOfAStream(t *testing.T) {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
		encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	keep, traces := Options{KeepInvalid: true}, Options{Format: Lines, MultilineStart: regexp.MustCompile(`^\S`)}
	for _, c := range []struct {
		name, text string
		opts       Options
		records    int
	}{
		{"a.log", "\ufeffone\r\n\n{\"a\":1}\n\xff\nlast", Options{}, 4},
		{"cr.log", "one\rtwo\r", Options{}, 2},
		{"guessed", "name,city\nada,paris\nbob,\"two\nlines\"\n", Options{}, 2},
		{"a.csv", "sep=;\nname;city\nada;paris\nbob;rome\nx;y;z\n\"a\"b;c\neve;oslo", keep, 5},
		{"a.json", "[{\"a\":1},\n {\"b\":\n2}]\n[{\"c\":3}] 12 true", Options{}, 5},
		{"bad.json", "{\"a\":1}\npanic: oops\n{\"b\":2}\n{\"c\":", keep, 4},
		{"a.ndjson", "\x20{\"a\":1}\n\x00\x00\x00\x00\npanic: oops\n{\"b\":2}\n", keep, 4},
		{"le.log", utf16(unicode.LittleEndian, unicode.UseBOM, "one\r\n\u0a0a\u010a\r\nlast"), Options{}, 3},
		{"be.json", utf16(unicode.BigEndian, unicode.IgnoreBOM, "[{\"a\":1},{\"b\":\n2},{\"c\":3}]\n"), Options{}, 3},
		{"latin.log", "caf\xe9\nna\xefve\n", Options{Encoding: charmap.Windows1252}, 2},
		{"trace.log", "panic\r\n  at a\r\n\r\n  at b\n\n{\"a\":1}\nlast\n  at c", traces, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			var want []string
			if err := Read(strings.NewReader(c.text), c.name, c.opts, describeTo(&want)); err != nil || len(want) != c.records {
				t.Fatalf("the stream gave %q, %v; want %d records", want, err, c.records)
			}
			for seed := range uint64(30) {
				if got := readInPieces(t, c.name, []byte(c.text), c.opts, seed); !slices.Equal(got, want) {
					t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
				}
			}
		})
	}
}

func describeTo(list *[]string) Emit {
	return func(r *record.Record) error {
		*list = append(*list, fmt.Sprintf("%v %s, marked %t", r.Kind, r.Body, len(r.Meta) > 0))
		return nil
	}
}

// readInPieces lets the text grow by a few bytes at a time, stops at random records, and stores the place between pieces.
func readInPieces(t *testing.T, name string, text []byte, opts Options, seed uint64) (got []string) {
	random, stored := rand.New(rand.NewPCG(seed, 0)), []byte("{}")
	for offset, size, rounds := 0, 0, 0; offset < len(text); rounds++ {
		size = min(size+random.IntN(9), len(text))
		most := len(got) + 1 + random.IntN(2)
		piece := Piece{Name: name, Data: text[offset:size], Full: func() bool { return len(got) >= most }}
		if size == len(text) {
			piece.End = Ended
		}
		var place Place
		if err := json.Unmarshal(stored, &place); err != nil {
			t.Fatal(err)
		}
		used, err := ReadPiece(piece, &place, opts, describeTo(&got))
		if err != nil || rounds > 1000 {
			t.Fatalf("seed %d: stuck at byte %d, with %q: %v", seed, offset, got, err)
		}
		offset += used
		if stored, err = json.Marshal(place); err != nil {
			t.Fatal(err)
		}
	}
	return got
}

func TestALineThatNoPieceHoldsIsKeptWhole(t *testing.T) {
	long := bytes.Repeat([]byte("x"), MaxPiece+100)
	text := append(slices.Clone(long), "\nnext\n"...)
	var kept, plain []byte
	emit := func(r *record.Record) error {
		if len(r.Meta) > 0 {
			kept = append(kept, r.Body...)
		} else {
			plain = append(plain, r.Body...)
		}
		return nil
	}
	opts := Options{KeepInvalid: true}
	if err := Read(bytes.NewReader(text), "a.log", opts, emit); err != nil {
		t.Fatal(err)
	}
	for place := new(Place); len(text) > 0; {
		used, err := ReadPiece(Piece{Name: "a.log", Data: text, Full: func() bool { return false }}, place, opts, emit)
		if used == 0 || err != nil {
			t.Fatalf("used %d bytes: %v", used, err)
		}
		text = text[used:]
	}
	if len(kept) != 2*len(long) || string(plain) != "nextnext" {
		t.Errorf("the two ways kept %d bytes of %d, and then gave %.20q", len(kept), 2*len(long), plain)
	}
}
