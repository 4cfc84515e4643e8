package plaintext

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

// FromCharset converts text from the charset that its sender declared. Many declare one by habit, so text that is valid
// UTF-8 is left alone, as is text in an unknown charset. A line that the charset cannot explain keeps its bytes.
func FromCharset(text []byte, charset string) []byte {
	if charset == "" || strings.HasPrefix(charset, "utf") || strings.HasSuffix(charset, "ascii") || utf8.Valid(text) {
		return text
	}
	declared, err := htmlindex.Get(charset)
	if err != nil {
		return text
	}
	// Latin-1 is the usual habit, and explains any bytes, so one damaged line would spoil all the UTF-8 around it.
	byHabit := declared == charmap.Windows1252
	decoder := declared.NewDecoder()
	converted := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		if !byHabit || !utf8.Valid(line) {
			decoded, err := decoder.Bytes(line)
			if err == nil && !bytes.ContainsRune(decoded, utf8.RuneError) {
				line = decoded
			}
		}
		converted = append(converted, line...)
	}
	return converted
}
