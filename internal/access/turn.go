package access

import "github.com/weir/weir/internal/limit/fair"

// Tenants take turns for the processors. A control call takes its turn when it is admitted, a write before its body is loaded, and
// a read once it has records. A protocol need only release the turn before it waits for its client; if it does not, the turn lapses.

// turnBytes is how much of a write is parsed between renewals of its turn.
const turnBytes = 64 << 10

// openTurn gives an admitted call its turn. Heartbeats, commits and registrations have none, and so never wait for one.
func (c *Call) openTurn() {
	if c.turn != nil || c.account.class == LeaseClass {
		return
	}
	c.turn = c.service.turns.NewTurn(c.tenantID())
	c.ctx = fair.NewContext(c.ctx, c.turn)
	if c.account.class == ControlClass {
		c.turn.Take(c.ctx)
	}
}

// ReleaseTurn lets the tenant's other calls run. A protocol calls it before it writes to its client.
func (c *Call) ReleaseTurn() { c.turn.Release() }

// TakeReplyTurn waits for a turn to render the next part of a reply. Acknowledgements and empty reads need none.
func (c *Call) TakeReplyTurn() {
	if c.admitted && (c.account.class == ControlClass || len(c.account.chunks) > 0) {
		c.turn.Take(c.ctx)
	}
}

// WithoutTurn runs something that waits, such as a read from the client. If the call held its turn, it then takes it again.
func (c *Call) WithoutTurn(wait func()) {
	held := c.turn.Release()
	wait()
	if held {
		c.turn.Take(c.ctx)
	}
}
