package client

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/weir/weir/internal/api"
)

// forever is the time-out of a call whose length goes with the data that is stored.
const forever = 365 * 24 * time.Hour

// Repair checks what the deployment stores, and lists what has no good copy. With AcceptLoss it gives that up, and readers then
// get a [Gap] in its place. It needs the operator's token and the internal listener.
func (c *Client) Repair(ctx context.Context, repair RepairRequest) (Repair, error) {
	r := global(http.MethodPost, repair, "repair")
	r.timeout = forever
	return ask[Repair](ctx, c, r)
}

// RestoreFromBucket fills a deployment that has no tenants from another's bucket, which is only read. progress, unless it is nil,
// is told of the bytes of segments as they are copied. If the call is interrupted, make it again. It needs the operator's token and
// the internal listener.
func (c *Client) RestoreFromBucket(ctx context.Context, restore RestoreRequest, progress func(copied, total int64)) (Restored, error) {
	body, err := c.stream(ctx, c.cfg.Endpoint, global(http.MethodPost, restore, "restore", "bucket"))
	if err != nil {
		return Restored{}, err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var line api.RestoreProgress
		if err := lines.Decode(&line); err != nil {
			return Restored{}, api.Errorf(Unavailable, "the gateway's reply broke off; run the restore again").Because(err)
		}
		if line.Error != nil {
			return Restored{}, line.Error
		}
		if progress != nil {
			progress(line.CopiedBytes, line.TotalBytes)
		}
		if line.Restored != nil {
			return *line.Restored, nil
		}
	}
}
