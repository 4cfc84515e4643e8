package access

import (
	"bytes"
	"io"

	"github.com/weir/weir/internal/limit/admit"
)

// Large requests wait for room in memory twice, apart from any records in them: to be read, and to be decoded. Ordinary ones never wait.
const (
	// MaxControlBody bounds a body that holds no records.
	MaxControlBody = 1 << 20
	// smallBody is how much of one may be read with no room.
	smallBody = 64 << 10
	// bodyBudget is the room for larger ones. It is apart from that for records, so that no commit queues behind writes.
	bodyBudget = 64 << 20

	// decodedBudget is the room for requests with long lists, which take many times their size once decoded.
	decodedBudget = 256 << 20
	// bytesPerJSONItem is about the most that an item of a JSON list takes while the list grows, however short its text is.
	bytesPerJSONItem = 256
	// fewJSONItems is how many items may be decoded with no room.
	fewJSONItems = 4096
)

// ReserveUnverified waits for room for a body that must be read before its signature can be checked. Such bodies have a
// gate of their own, so that knowing a key's id is not enough to take its tenant's room.
func (c *Call) ReserveUnverified(keyID string, bytes int) error {
	_, err := c.reserve(c.service.unverified[c.Network], keyID, bytes+writeOverhead)
	return err
}

// ReserveBody waits for room to read a large request that holds no records.
func (c *Call) ReserveBody(tenantID string, bytes int) error {
	_, err := c.reserve(c.service.bodies, tenantID, bytes)
	return err
}

// ReserveDecoded waits for room to decode and answer a request with long lists.
func (c *Call) ReserveDecoded(tenantID string, bytes int) error {
	_, err := c.reserve(c.service.decoded, tenantID, bytes)
	return err
}

// ReserveJSON is ReserveDecoded for a JSON body. It goes by the commas, which may count too many items but never too few.
func (c *Call) ReserveJSON(body []byte) error {
	items := bytes.Count(body, []byte(","))
	if items <= fewJSONItems {
		return nil
	}
	return c.ReserveDecoded(c.tenantOr(""), items*bytesPerJSONItem)
}

// ReadControlBody reads up to one byte more than MaxControlBody, and waits for room if the body turns out to be large. keyID is
// for a call that has not been admitted yet.
func (c *Call) ReadControlBody(keyID string, from io.Reader) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(from, smallBody))
	if err != nil || len(start) < smallBody {
		return start, err
	}
	const copies = 2 // the body, and the texts that are decoded from it
	gate := c.service.bodies
	if c.caller == nil && c.operator == nil {
		gate = c.service.unverified[c.Network]
	}
	ticket, err := c.reserve(gate, c.tenantOr(keyID), copies*MaxControlBody)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), from), MaxControlBody+1))
	ticket.Shrink(copies * len(body))
	return body, err
}

// reserve waits for room that the call then holds until End.
func (c *Call) reserve(gate *admit.Gate, owner string, bytes int) (ticket *admit.Ticket, err error) {
	ticket = gate.Ticket(owner)
	c.tickets = append(c.tickets, ticket)
	c.WithoutTurn(func() { err = ticket.Enter(c.ctx, bytes) })
	return ticket, err
}

// tenantOr returns the id of the call's tenant, or other if it has none.
func (c *Call) tenantOr(other string) string {
	if c.caller == nil {
		return other
	}
	return c.tenantID()
}
