// Package plaintext reads text as editors and Windows save it: with byte-order marks, or in UTF-16. Every reader of
// users' files and bodies decodes through it.
package plaintext

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"golang.org/x/text/transform"
)

// Mark is the byte-order mark, in UTF-8.
const Mark = "\ufeff"

// HeadBytes is as much of an input as CheckText and UTF16Decoder look at.
const HeadBytes = 10

// otherFormats lists files that would otherwise be cut into meaningless lines.
var otherFormats = [...]struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as text or CSV"},
	{"\xd0\xcf\x11\xe0", "an Office document; save it as text or CSV"},
	{`{\rtf1`, "rich text; save it as plain text"},
	{"\xfd7zXZ\x00", "compressed with xz; pipe it through xzcat"},
	{"BZh91AY&SY", "compressed with bzip2; pipe it through bzcat"},
	{"\xff\xfe\x00\x00", "UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "UTF-32; save it as UTF-8"},
}

// CheckText says what an input is, if its head shows that it is not text that can be read.
func CheckText(head []byte) error {
	for _, f := range otherFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return errors.New("the input is " + f.advice)
		}
	}
	return nil
}

// Decode converts a whole input from UTF-16, and drops the marks that begin it. Any other input is neither copied nor
// checked.
func Decode(input []byte) (text []byte, err error) {
	if err := CheckText(input); err != nil {
		return nil, err
	}
	text = input
	if decoder := UTF16Decoder(input); decoder != nil {
		text, _, err = transform.Bytes(decoder, input)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", Line(text, len(text)), err)
		}
	}
	for bytes.HasPrefix(text, []byte(Mark)) {
		text = text[len(Mark):]
	}
	return text, nil
}

// ReadFile reads and decodes a key, a certificate or the like. Its errors name the file, and show none of its text.
func ReadFile(path string) ([]byte, error) {
	input, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Unmark(text), nil
}

// Unmark drops the marks of files that were joined end to end, as a chain of certificates is.
func Unmark(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"+Mark), []byte("\n")) }
