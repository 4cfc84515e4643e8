package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
)

// fillers is how many writes are in flight while a topic is filled.
const fillers = 8

// packedRequest is a request that is compressed once and sent many times.
type packedRequest struct {
	*request
	body []byte
}

// packRequests returns requests that all hold the same number of records, so that an offset tells its record.
func packRequests(w *workload) ([]packedRequest, error) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		return nil, err
	}
	var packed []packedRequest
	for _, r := range w.requests[:min(len(w.requests), distinctRequests)] {
		if len(r.records) == len(w.requests[0].records) {
			packed = append(packed, packedRequest{r, encoder.EncodeAll(r.lines, nil)})
		}
	}
	return packed, encoder.Close()
}

func (d *deployment) writePacked(ctx context.Context, topic string, partition int, r packedRequest) error {
	header := http.Header{"Content-Type": {"application/x-ndjson"}, "Content-Encoding": {"zstd"}}
	return d.write(ctx, topic, partition, header, r.body, len(r.records))
}

func (d *deployment) writeOne(ctx context.Context, topic string, partition int, body []byte) error {
	return d.write(ctx, topic, partition, http.Header{"Content-Type": {"application/x-ndjson"}}, body, 1)
}

func (d *deployment) write(ctx context.Context, topic string, partition int, header http.Header, body []byte, count int) error {
	url := fmt.Sprintf("%s%s/topics/%s/records?partition=%d", d.config.Endpoint, defaultLogset, topic, partition)
	reply, err := d.send(ctx, http.MethodPost, url, header, body)
	if err != nil {
		return err
	}
	var written api.WriteReply
	if err := json.Unmarshal(reply, &written); err != nil || written.Count != count {
		return fmt.Errorf("a write of %d records was answered with %s", count, reply)
	}
	return nil
}

// eachOf calls do with 0 to n-1, a few at a time, until one fails.
func eachOf(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(fillers)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// nthRecord returns one of the workload's records, for any n.
func nthRecord(w *workload, n int) []byte {
	records := w.requests[0].records
	return records[n%len(records)]
}
