package main

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/internal/record"
)

// batchWindow is how many batches each client keeps in flight. It acknowledges a quarter of them at a time.
const batchWindow = 64

// ceiling is what Weir would do if its gateway cost nothing: JetStream holding a compressed batch in each message.
type ceiling struct{ *jetStream }

func startCeiling(ctx context.Context, binary, data string, load *workload) (system, error) {
	j, err := launchJetStream(ctx, binary, data, load, syncAlways)
	if err != nil {
		return nil, err
	}
	return ceiling{j}, nil
}

func (c ceiling) write(context.Context) ([]worker, error) {
	batches := map[*request][][]byte{}
	var builder record.Builder
	for _, r := range c.load.requests {
		if batches[r] != nil {
			continue
		}
		for _, body := range r.records {
			builder.Add(&record.Record{Body: body})
		}
		batch := record.Batch{Header: record.Header{First: 1, Time: record.Now()}, Frames: builder.Frames()}
		batches[r] = [][]byte{batch.Encode()}
	}
	return c.publishers(batchWindow, func(r *request) [][]byte { return batches[r] }), nil
}

func (c ceiling) read(ctx context.Context) ([]worker, error) {
	return c.drainers(ctx, batchWindow, func(m jetstream.Msg, t *tally) error {
		batch, err := record.DecodeBatch(m.Data())
		if err != nil {
			return err
		}
		return record.Each(batch.Frames, func(r *record.Record) { t.add(r.Body) })
	})
}
