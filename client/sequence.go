package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// sequence numbers one connection's batches, which go one at a time. A batch keeps its number until its fate is known, so
// that however many of its attempts arrive, and however late, at most one is stored.
type sequence struct {
	client *Client
	cfg    *ProducerConfig
	topic  string
	name   string // of the producer, to the service
	next   uint64
}

// encodedBatch is a batch as it is sent.
type encodedBatch struct {
	body  []byte
	count int // of its messages
}

func encodeBatch(frames []record.Frame) *encodedBatch {
	return &encodedBatch{body: record.EncodeWrite(frames), count: record.Count(frames)}
}

// restart takes a name that the service does not know.
func (s *sequence) restart() { s.name, s.next = rand.Text(), 1 }

// write stores a batch. After a failure, the next call must be for the same batch, or to withdraw.
func (s *sequence) write(ctx context.Context, batch *encodedBatch) error {
	ctx, cancel := context.WithTimeout(ctx, s.cfg.DeliveryTimeout)
	defer cancel()
	err := s.send(ctx, batch)
	if CodeOf(err) == OutOfSequence {
		// A batch that was stored would have been known as a repeat. So this one was not, and under this name never can be.
		s.client.cfg.Logger.Warn("weir: the service has lost count of a producer's writes, as after a restore", "topic", s.topic, "error", err)
		s.restart()
		err = s.send(ctx, batch)
	}
	return err
}

// send stores a batch under the next number.
func (s *sequence) send(ctx context.Context, batch *encodedBatch) error {
	query := url.Values{}
	setGiven(query, "key_field", s.cfg.KeyField)
	setGiven(query, "partition", s.cfg.Partition)
	setGiven(query, "lane", s.cfg.Lane)
	if s.cfg.KeepInvalid {
		query.Set("invalid", "keep")
	}

	var reply api.WriteReply
	if err := s.client.retry(ctx, s.request(query, batch.body, &reply)); err != nil {
		return err
	}
	if reply.Count != batch.count {
		return fmt.Errorf("the reply counts %d of %d records, and so is not Weir's; check the endpoint", reply.Count, batch.count)
	}
	s.next++
	return nil
}

// withdraw settles the fate of a batch that failed, with an empty write of its number. Only one of the two can be stored.
func (s *sequence) withdraw(ctx context.Context) (stored bool, err error) {
	err = s.client.do(ctx, s.request(nil, record.EncodeWrite(nil), new(api.WriteReply)))
	refusal, refused := errors.AsType[*Error](err)
	switch {
	case err == nil:
		s.next++
		return false, nil
	case !refused || refusal.Code != OutOfSequence:
		return false, err
	case refusal.Expected == s.next+1:
		s.next++
		return true, nil
	}
	s.restart()
	return false, nil
}

func (s *sequence) request(query url.Values, body []byte, reply *api.WriteReply) *request {
	number := strconv.FormatUint(s.next, 10)
	return &request{
		method: http.MethodPost, regional: true, path: s.client.inLogset("topics", s.topic, "records"), query: query,
		header: http.Header{
			"Content-Type": {record.MediaType}, "Content-Encoding": {"zstd"},
			api.ProducerHeader: {s.name}, api.SequenceHeader: {number},
			// A gateway that knows sequences ignores this. An older one knows a repeat by it.
			"Idempotency-Key": {s.name + "-" + number},
		},
		body: body, reply: reply, idempotent: true, timeout: 30 * time.Second,
	}
}
