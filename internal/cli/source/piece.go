package source

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"golang.org/x/text/transform"

	"github.com/weir/weir/internal/plaintext"
)

// MaxPiece is the most that ReadPiece needs in order to make progress.
const MaxPiece = maxWindow

// errPieceEnds says that the rest of a piece must wait for what follows it.
var errPieceEnds = errors.New("the piece ends here")

// End says what may follow a piece.
type End int

// The ends, from the least final to the most.
const (
	Growing End = iota // more may come at any moment
	Paused             // nothing has come for a while, so a record of many lines is taken to be whole
	Ended              // nothing will come, so a last line is whole without its line break
)

// Piece is some bytes of a file that is read bit by bit.
type Piece struct {
	Name string
	Data []byte
	End  End
	// Full is asked between records, and stops the reading when it is true.
	Full func() bool

	cramped bool // it is as large as a piece gets
}

// Place is what must be remembered between the pieces of a file. It can be stored as JSON. The zero value is a file's start.
type Place struct {
	Format Format `json:",omitempty"` // empty until the file's start has been seen
	UTF16  string `json:",omitempty"` // the byte-order mark, as "le" or "be"
	Marked bool   `json:",omitempty"` // the file starts with UTF-8's mark
	CR     bool   `json:",omitempty"` // lines end with a carriage return alone
	Lines  int    `json:",omitempty"` // that have been read
	Column int    `json:",omitempty"` // decoded bytes that have been read of the next line
	syntax
}

// IsPossible reports whether reading can go on from a place that was stored, and may have been damaged since.
func (at *Place) IsPossible() bool {
	return at.Column >= 0 && (at.Table == nil || at.Table.Named <= len(at.Table.Keys))
}

// syntax is what a parser has learnt from the input behind it.
type syntax struct {
	InLongLine bool       `json:",omitempty"` // the start of this line was kept as too long
	Table      *table     `json:",omitempty"`
	Begun      bool       `json:",omitempty"` // the first JSON value has set Unwrap
	Unwrap     bool       `json:",omitempty"` // arrays hold the records
	ArrayLine  int        `json:",omitempty"` // where the open array of records starts
	After      arrayToken `json:",omitempty"`
}

// ReadPiece emits the whole records at the start of a piece, as Read would, and moves the place past them. The next piece
// must start after the bytes that were used, even after an error.
// A piece of MaxPiece bytes always makes progress, or fails.
func ReadPiece(piece Piece, place *Place, opts Options, emit Emit) (used int, err error) {
	at := *place
	p := &parser{window: &window{line: at.Lines + 1, err: errPieceEnds}, Options: opts, syntax: at.syntax, piece: &piece, name: piece.Name, emit: emit}
	if at.Format == "" {
		if err := plaintext.CheckText(piece.Data); err != nil {
			return 0, p.fail(1, "%v", err)
		}
		at.sniff(&piece)
	}
	decoder := at.decoder(opts)
	most := MaxPiece
	if decoder != nil {
		most = MaxPiece / 4 // Decoding may treble its size.
	}
	if len(piece.Data) >= most {
		piece.Data, piece.End, piece.cramped = piece.Data[:most], Growing, true
	}
	text, damage := at.decode(&piece, decoder)
	p.data = text[min(at.Column, len(text)):]
	if piece.End == Ended && damage == nil {
		p.err = io.EOF
	}
	if known, err := p.chooseFormat(&at); err != nil || !known && damage == nil {
		return 0, err
	}
	if err = p.records(); errors.Is(err, errPieceEnds) {
		err = nil
	}
	read := text[:len(text)-len(p.data)]
	switch {
	case err == nil && len(read) <= at.Column && !p.full() && (piece.cramped || damage != nil):
		used, err = p.giveUpLine(&at, damage)
	case decoder == nil:
		used = len(read)
	case len(p.data) == 0 && p.ended():
		used, at.Column = len(piece.Data), 0
	default:
		for range bytes.Count(read, []byte{'\n'}) {
			used += at.lineLength(piece.Data[used:])
		}
		at.Column = len(read) - bytes.LastIndexByte(read, '\n') - 1
	}
	at.Lines, at.syntax = p.line-1, p.syntax
	*place = at
	return used, err
}

// full reports whether the reader of a piece has had enough.
func (p *parser) full() bool { return p.piece != nil && p.piece.Full() }

// undecided reports whether a guess wanted more than the piece has, and so should be made again later.
func (p *parser) undecided() bool {
	return p.piece != nil && p.starved && !p.ended() && !p.piece.cramped
}

func (p *parser) chooseFormat(at *Place) (known bool, err error) {
	if at.Format != "" {
		p.Format = at.Format
		return true, nil
	}
	for bytes.HasPrefix(p.data, []byte(plaintext.Mark)) {
		p.drop(len(plaintext.Mark))
	}
	if len(p.piece.Data) < plaintext.HeadBytes && !p.ended() && bytes.IndexByte(p.data, '\n') < 0 {
		return false, nil
	}
	if err := p.checkNULs(); err != nil {
		return false, err
	}
	if cmp.Or(p.Format, Auto) == Auto {
		p.Format = p.guess()
	}
	at.Format = p.Format
	// The line ends are not known until there is one.
	p.starved = p.starved || p.Format != JSON && bytes.IndexByte(p.data, '\n') < 0
	return !p.undecided(), nil
}

// giveUpLine deals with a first line that is damaged, or starts a record that no piece could hold.
func (p *parser) giveUpLine(at *Place, damage error) (used int, err error) {
	reason := overLimit
	if damage != nil {
		reason = damage.Error()
	}
	used = at.lineLength(p.piece.Data)
	p.InLongLine = used == 0
	used = cmp.Or(used, len(p.piece.Data))
	line := p.piece.Data[:used]
	if at.UTF16 == "" && !p.InLongLine {
		line = bytes.TrimRight(line, "\r\n")
	}
	if err := p.keep(line, p.fail(p.line, "%s", reason)); err != nil {
		p.InLongLine = false
		return 0, err
	}
	at.Column = 0
	if !p.InLongLine {
		p.line++
	}
	return used, nil
}

// sniff learns the encoding and the line ends from a file's first piece.
func (at *Place) sniff(piece *Piece) {
	data := piece.Data
	at.Marked = bytes.HasPrefix(data, []byte(plaintext.Mark))
	if plaintext.UTF16Decoder(data) != nil {
		at.UTF16 = "le"
		if data[0] == 0 || data[0] == 0xfe && data[1] == 0xff {
			at.UTF16 = "be"
		}
	}
	head := data[:min(len(data), firstWindow)]
	at.CR = (len(head) == firstWindow || piece.End == Ended) && bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
}

// decoder is nil for UTF-8.
func (at *Place) decoder(opts Options) transform.Transformer {
	switch {
	case at.UTF16 == "le":
		return plaintext.UTF16Decoder([]byte{0xff, 0xfe})
	case at.UTF16 == "be":
		return plaintext.UTF16Decoder([]byte{0xfe, 0xff})
	case opts.Encoding != nil && !at.Marked:
		return opts.Encoding.NewDecoder()
	}
	return nil
}

// decode returns the piece as UTF-8 with line feeds, up to any damage. It decodes only whole lines.
func (at *Place) decode(piece *Piece, decoder transform.Transformer) (text []byte, damage error) {
	text = piece.Data
	if decoder != nil {
		whole := 0
		for n := at.lineLength(text); n > 0; n = at.lineLength(text[whole:]) {
			whole += n
		}
		if piece.End != Ended {
			text = text[:whole]
		}
		text, _, damage = transform.Bytes(decoder, text)
	}
	if at.CR {
		text = bytes.ReplaceAll(text, []byte{'\r'}, []byte{'\n'})
	}
	return text, damage
}

// lineLength measures the first line of undecoded data, with its line break. It is 0 if there is none.
func (at *Place) lineLength(data []byte) int {
	width, low := 1, 0
	if at.UTF16 != "" {
		width = 2
	}
	if at.UTF16 == "be" {
		low = 1
	}
	for i := 0; i+width <= len(data); i += width {
		c := data[i+low]
		if (c == '\n' || c == '\r' && at.CR) && (width == 1 || data[i+1-low] == 0) {
			return i + width
		}
	}
	return 0
}
