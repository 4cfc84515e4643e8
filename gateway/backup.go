package gateway

import (
	"net/http"
	"time"

	"github.com/weir/weir/internal/backup"
)

// backUp streams an archive. If it fails part of the way, the connection is broken and the archive has no checksum.
func (g *Gateway) backUp(c *call) (any, error) {
	header := c.response.Header()
	header.Set("Content-Type", backup.ContentType)
	header.Set("Cache-Control", "no-store")
	if err := g.backups.Backup(c.ctx, &pacedWriter{response: c.response, began: time.Now()}); err != nil {
		return nil, err
	}
	c.response.Writer, c.response.Committed = answered{c.response.Writer}, false
	return nil, nil
}

// answered is a response that has been sent, and drops the JSON that would follow it.
type answered struct{ http.ResponseWriter }

func (answered) WriteHeader(int)             {}
func (answered) Write(b []byte) (int, error) { return len(b), nil }

func (g *Gateway) restore(c *call) (any, error) {
	return g.backups.Restore(c.ctx, &c.body)
}
