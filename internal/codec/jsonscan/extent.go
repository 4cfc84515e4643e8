package jsonscan

// Extent returns the end of the object or array that starts at b[i], by its brackets and quotes alone. So it passes
// one that is too deep for Value, or not valid. One that is never closed ends with b.
func Extent(b []byte, i int) int { return extent(b, i, false) }

// BrokenExtent is Extent for a value that may be cut short. It also stops before a line that starts with a brace.
func BrokenExtent(b []byte, i int) int { return extent(b, i, true) }

func extent(b []byte, i int, stopAtLine bool) int {
	depth, quoted := 0, false
	for ; i < len(b); i++ {
		switch c := b[i]; {
		case stopAtLine && c == '\n' && Peek(b, i+1) == '{':
			return i
		case quoted && c == '\\' && Peek(b, i+1) != '\n':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(b)
}
