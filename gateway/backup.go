package gateway

import "github.com/weir/weir/internal/backup"

// backUp streams an archive. If it fails part of the way, the connection is broken and the archive has no checksum.
func (g *Gateway) backUp(c *call) (any, error) {
	header := c.response.Header()
	header.Set("Content-Type", backup.ContentType)
	header.Set("Cache-Control", "no-store")
	return nil, g.backups.Backup(c.ctx, &pacedWriter{response: c.response})
}

func (g *Gateway) restore(c *call) (any, error) {
	return g.backups.Restore(c.ctx, &c.body)
}
