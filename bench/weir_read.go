package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// An unpacker tallies the records of a fetch's reply, and returns the rest of it as a JSON object.
type unpacker func(reply []byte, t *tally) (envelope []byte, err error)

func (w *weir) read(ctx context.Context) ([]worker, error) {
	return w.newGroup(ctx, record.MediaType, unpackBinary)
}

func (w *weir) readJSON(ctx context.Context) ([]worker, error) {
	return w.newGroup(ctx, "application/json", w.unpackJSON)
}

func (w *weir) newGroup(ctx context.Context, accept string, unpack unpacker) ([]worker, error) {
	group := fmt.Sprintf("%s/groups/g%d", w.logset, len(w.groups))
	w.groups = append(w.groups, group)
	settings := api.ConsumerSettings{TopicIDs: api.TopicRefs{w.topic}, OffsetStartTime: api.Begin}
	workers := make([]worker, partitions)
	for i := range workers {
		consumer := fmt.Sprintf("%s/consumers/c%d", group, i)
		var registration api.Registration
		if err := w.call(ctx, http.MethodPut, consumer, settings, &registration); err != nil {
			return nil, err
		}
		workers[i] = func(ctx context.Context, t *tally) error {
			return w.consume(ctx, consumer, registration.Lease, accept, unpack, t)
		}
	}
	return workers, nil
}

// consume ends on the first fetch with no records, which has committed the last of them.
func (w *weir) consume(ctx context.Context, consumer, lease, accept string, unpack unpacker, t *tally) error {
	var (
		reply   bytes.Buffer
		fetched api.FetchReply
	)
	for before := -1; t.count > before; {
		before = t.count
		body, err := json.Marshal(api.FetchRequest{Lease: lease, Cursor: fetched.Cursor, Commit: true, Wait: new(api.Seconds)})
		if err != nil {
			return err
		}
		if err := w.send(ctx, http.MethodPost, consumer+"/fetch", "Accept", accept, body, &reply); err != nil {
			return err
		}
		envelope, err := unpack(reply.Bytes(), t)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(envelope, &fetched); err != nil {
			return fmt.Errorf("read the reply to a fetch: %w", err)
		}
	}
	return nil
}

func unpackBinary(reply []byte, t *tally) ([]byte, error) {
	envelope, chunks, err := record.DecodeReply(reply)
	if err != nil {
		return nil, err
	}
	for _, c := range chunks {
		if err := record.Each([]record.Frame{c.Frame}, func(r *record.Record) { t.add(r.Body) }); err != nil {
			return nil, err
		}
	}
	return envelope, nil
}

// unpackJSON cuts the bodies out by the text around them, so that the figure is Weir's and not a JSON parser's. It
// leans on the order of the reply's fields; were that to change, the tally would not match.
func (w *weir) unpackJSON(reply []byte, t *tally) ([]byte, error) {
	end := bytes.LastIndex(reply, []byte(`}],"cursor":`))
	if end < 0 {
		return reply, nil
	}
	between, bodyField := []byte(`},{"topic":"`+w.topic+`"`), []byte(`body":`)
	for item := range bytes.SplitSeq(reply[:end], between) {
		// The topic's name is in capitals, so it cannot hold the field's.
		_, body, _ := bytes.Cut(item, bodyField)
		t.add(body)
	}
	return append([]byte("{"), reply[end+len("}],"):]...), nil
}
