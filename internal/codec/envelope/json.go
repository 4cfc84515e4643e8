package envelope

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"iter"
	"unicode/utf8"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/jsonscan"
)

// This file takes apart JSON that is known to be valid. encoding/json would ignore the case of names, let a repeated one
// win, and put U+FFFD for half of a surrogate pair, all in silence.

// cut returns the value at b[i], and the start of the next, past any comma or colon.
func cut(b []byte, i int) (value []byte, next int) {
	end, _ := jsonscan.Value(b, i, MaxDepth)
	next = jsonscan.SkipSpace(b, end)
	if b[next] == ',' || b[next] == ':' {
		next = jsonscan.SkipSpace(b, next+1)
	}
	return b[i:end], next
}

// members yields an object's names, still quoted, and its values.
func members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i := jsonscan.SkipSpace(object, 1); object[i] != '}'; {
			var name, value []byte
			name, i = cut(object, i)
			value, i = cut(object, i)
			if !yield(name, value) {
				return
			}
		}
	}
}

func elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := jsonscan.SkipSpace(array, 1); array[i] != ']'; {
			var value []byte
			value, i = cut(array, i)
			if !yield(value) {
				return
			}
		}
	}
}

func isNull(value []byte) bool { return string(value) == "null" }

func flag(field string, value []byte) (bool, error) {
	if value != nil && string(value) != "true" && string(value) != "false" {
		return false, fmt.Errorf("%s is %s; give true or false", field, api.Clip(string(value)))
	}
	return string(value) == "true", nil
}

// textOrBase64 reads bytes that may come in either of two fields, or in neither.
func (d *Decoder) textOrBase64(textName string, text []byte, base64Name string, encoded []byte) ([]byte, error) {
	switch {
	case text != nil && encoded != nil:
		return nil, fmt.Errorf("%s and %s are both given; give one", textName, base64Name)
	case text != nil:
		return d.text(textName, text)
	case encoded == nil:
		return nil, nil
	}
	digits, err := d.text(base64Name, encoded)
	if err != nil {
		return nil, err
	}
	start := len(d.arena)
	d.arena, err = base64.StdEncoding.AppendDecode(d.arena, digits)
	if err != nil {
		return nil, fmt.Errorf("%s is not standard base64, with padding: %w", base64Name, err)
	}
	return d.arena[start:], nil
}

// text reads a string.
func (d *Decoder) text(field string, value []byte) ([]byte, error) {
	if value[0] != '"' {
		return nil, fmt.Errorf("%s is %s; give a string, in double quotes", field, api.Clip(string(value)))
	}
	rest := value[1 : len(value)-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return rest, nil
	}
	start := len(d.arena)
	for {
		plain, escape, found := bytes.Cut(rest, []byte{'\\'})
		d.arena = append(d.arena, plain...)
		if !found {
			return d.arena[start:], nil
		}
		r, length := jsonscan.Unescape(escape)
		if length == 0 {
			return nil, fmt.Errorf(`%s has \%s, which is half of a character; give both halves, or use base64`, field, escape[:jsonscan.UnicodeEscape])
		}
		d.arena, rest = utf8.AppendRune(d.arena, r), escape[length:]
	}
}
