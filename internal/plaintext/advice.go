package plaintext

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lookalike describes a character that text from a web page or a word processor has in place of a space or a quote.
// For any other it is empty.
func Lookalike(r rune) string {
	switch {
	case strings.ContainsRune("“”„‘’", r):
		return fmt.Sprintf("%c is a curly quote; type a straight one", r)
	case r == '\u00a0', r == '\u202f':
		return fmt.Sprintf("%U is a no-break space; type a plain one", r)
	case r > unicode.MaxASCII && unicode.In(r, unicode.Zs, unicode.Cf):
		return fmt.Sprintf("%U is an invisible character; delete it, or type a plain space", r)
	}
	return ""
}

// JSONAdvice names the likely cause of a fault in JSON at text[at], where it is one that people often make. Otherwise
// it is empty.
func JSONAdvice(text []byte, at int) string {
	r, _ := utf8.DecodeRune(text[at:])
	switch rest := text[at:]; {
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")), r == '#':
		return "JSON has no comments; remove it"
	case bytes.HasPrefix(rest, []byte("```")):
		return "remove the lines of the Markdown fence"
	case bytes.HasPrefix(rest, []byte("NaN")), bytes.HasPrefix(rest, []byte("Infinity")):
		return "JSON has no NaN or Infinity; write null, or a string"
	case r == '\'':
		return "JSON takes only double quotes"
	case r == 0:
		return "part of the text may be UTF-16, as PowerShell's >> appends it; save it all as UTF-8"
	case (r == ']' || r == '}') && bytes.HasSuffix(bytes.TrimSpace(text[:at]), []byte{','}):
		return "remove the comma after the last item"
	}
	return Lookalike(r)
}
