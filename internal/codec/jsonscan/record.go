package jsonscan

import (
	"bytes"
	"encoding/json"
)

// The rules here hold for a record whether it comes from a file or in a request.

// Line is Value for a value that must be the last thing in b.
func Line(b []byte, start, maxDepth int) (int, Fault) {
	end, f := Value(b, start, maxDepth)
	if f != "" {
		return end, f
	}
	if rest := SkipSpace(b, end); rest < len(b) {
		return rest, WantEnd
	}
	return end, ""
}

// OneLine returns a valid value as it is, unless it spans lines: then it is compacted into scratch.
func OneLine(value []byte, scratch *bytes.Buffer) []byte {
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return value
	}
	scratch.Reset()
	_ = json.Compact(scratch, value) // It fails only on JSON that is not valid.
	return scratch.Bytes()
}
