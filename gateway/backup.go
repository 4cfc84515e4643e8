package gateway

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/task"
)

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

const progressEvery = 500 * time.Millisecond

// restoreFromBucket streams its progress, which also keeps a long call alive. A refusal before any copying has its own status.
func (g *Gateway) restoreFromBucket(c *call) (any, error) {
	request, err := decode[api.RestoreRequest](c)
	if err != nil {
		return nil, err
	}
	var progress backup.Progress
	lines := json.NewEncoder(&pacedWriter{response: c.response})
	send := func(line api.RestoreProgress) {
		c.response.Header().Set("Content-Type", "application/x-ndjson")
		line.CopiedBytes, line.TotalBytes = progress.Copied.Load(), progress.Total.Load()
		if lines.Encode(line) == nil { // A caller that has gone ends the context.
			c.response.Flush()
		}
	}
	reports := task.NewGroup(g.log)
	reports.Every("a restore's progress", progressEvery, func(context.Context) {
		if progress.Total.Load() > 0 {
			send(api.RestoreProgress{})
		}
	})
	restored, err := g.backups.RestoreFromBucket(c.ctx, request, &progress)
	reports.Stop()
	if err == nil {
		send(api.RestoreProgress{Restored: &restored})
	} else if c.response.Committed {
		failure := publicError(err)
		failure.RequestID = c.access.ID
		send(api.RestoreProgress{Error: failure})
	}
	return nil, err
}

func (g *Gateway) repair(c *call) (any, error) {
	request, err := decode[api.RepairRequest](c)
	if err != nil {
		return nil, err
	}
	return g.backups.Repair(c.ctx, request)
}
