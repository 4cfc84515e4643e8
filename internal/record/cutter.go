package record

import "encoding/binary"

// cutter takes fields off the front of untrusted bytes. After a failure it gives zeros, so callers check once.
type cutter struct {
	rest []byte
	bad  bool
}

func (c *cutter) fail() { c.rest, c.bad = nil, true }

func (c *cutter) uvarint() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

func (c *cutter) bounded(limit int) int {
	v := c.uvarint()
	if v > uint64(limit) {
		c.fail()
		return 0
	}
	return int(v)
}

// sized takes a length and that many bytes.
func (c *cutter) sized() []byte {
	n := c.uvarint()
	if n > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	b := c.rest[:n:n]
	c.rest = c.rest[n:]
	return b
}
