package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/weir/weir/internal/api"
)

func (w *weir) readJSON(ctx context.Context) ([]worker, error) {
	group := fmt.Sprint("/groups/g", len(w.groups))
	w.groups = append(w.groups, w.logset+group)
	settings := api.ConsumerSettings{TopicIDs: api.TopicRefs{w.topic}, OffsetStartTime: api.Begin}
	workers := make([]worker, partitions)
	for i := range workers {
		consumer := fmt.Sprintf("%s%s/consumers/c%d", w.logsetAt(i), group, i)
		var registration api.Registration
		if err := w.call(ctx, http.MethodPut, consumer, settings, &registration); err != nil {
			return nil, err
		}
		workers[i] = func(ctx context.Context, t *tally) error {
			return w.consume(ctx, consumer, registration.Lease, t)
		}
	}
	return workers, nil
}

// consume ends on the first fetch with no records, which has committed the last of them.
func (w *weir) consume(ctx context.Context, consumer, lease string, t *tally) error {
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
		if err := w.send(ctx, http.MethodPost, consumer+"/fetch", "Accept", "application/json", body, &reply); err != nil {
			return err
		}
		if err := json.Unmarshal(w.unpackJSON(reply.Bytes(), t), &fetched); err != nil {
			return fmt.Errorf("read the reply to a fetch: %w", err)
		}
	}
	return nil
}

// unpackJSON cuts the bodies out by the text around them, so that the figure is Weir's and not a JSON parser's. It
// leans on the order of the reply's fields; were that to change, the tally would not match. It returns the rest of
// the reply, as a JSON object.
func (w *weir) unpackJSON(reply []byte, t *tally) []byte {
	end := bytes.LastIndex(reply, []byte(`}],"cursor":`))
	if end < 0 {
		return reply
	}
	between, bodyField := []byte(`},{"topic":"`+w.topic+`"`), []byte(`body":`)
	for item := range bytes.SplitSeq(reply[:end], between) {
		// The topic's name is in capitals, so it cannot hold the field's.
		_, body, _ := bytes.Cut(item, bodyField)
		t.add(body)
	}
	return append([]byte("{"), reply[end+len("}],"):]...)
}
