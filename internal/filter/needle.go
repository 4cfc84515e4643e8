package filter

import "strings"

// commonBytes is a rough order of the bytes in JSON logs, commonest first. Those left out are rare.
const commonBytes = `"et :no,ia0s1lrc2dm.3p54u7689-hfgyvb/k_w`

// maxMisses is how often a needle's rarest byte may prove a false lead before it is taken not to be rare.
const maxMisses = 12

// needle is a text to look for. strings.Contains stops at each occurrence of the first byte, and for most words that
// is several times slower than stopping at the rarest.
type needle struct {
	text   string
	rarest int
}

func newNeedle(text string) needle {
	// Absence, which is -1, becomes the highest rank.
	rank := func(i int) uint { return uint(strings.IndexByte(commonBytes, text[i])) }
	n := needle{text: text}
	for i := range len(text) {
		if rank(i) > rank(n.rarest) {
			n.rarest = i
		}
	}
	return n
}

func (n needle) in(body string) bool {
	for range maxMisses {
		if len(body) < len(n.text) {
			return false
		}
		start := strings.IndexByte(body[n.rarest:], n.text[n.rarest])
		if start < 0 {
			return false
		}
		if body[start] == n.text[0] && strings.HasPrefix(body[start:], n.text) {
			return true
		}
		body = body[start+1:]
	}
	return strings.Contains(body, n.text)
}
