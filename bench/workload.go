package main

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"iter"
	"os"

	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sample"
)

const (
	partitions = 4
	perRequest = 1000
	// distinctRequests bounds the client's memory. Repeats help no system, since none compresses across requests.
	distinctRequests = 256
)

// tally identifies a set of records, in any order, so that a loss cannot hide behind a repeat.
type tally struct {
	count, bytes int
	sum          uint64
}

var tallySeed = maphash.MakeSeed()

func (t *tally) add(body []byte) { t.merge(tally{1, len(body), maphash.Bytes(tallySeed, body)}) }

func (t *tally) merge(other tally) {
	t.count, t.bytes, t.sum = t.count+other.count, t.bytes+other.bytes, t.sum+other.sum
}

// request is the records of one write.
type request struct {
	lines   []byte   // as NDJSON
	records [][]byte // the same bytes, a record each
	tally   tally
}

func newRequest(records [][]byte) *request {
	r := &request{lines: append(bytes.Join(records, []byte("\n")), '\n')}
	for line := range bytes.Lines(r.lines) {
		r.records = append(r.records, line[:len(line)-1])
		r.tally.add(line[:len(line)-1])
	}
	return r
}

// workload is what every system is given.
type workload struct {
	source   string
	requests []*request
	want     tally
}

func newWorkload(records int, file string) (*workload, error) {
	w := &workload{source: file}
	pool, err := w.load(min(records, distinctRequests*perRequest))
	if err != nil {
		return nil, err
	}
	for first := 0; first < records; first += perRequest {
		var r *request
		if n, count := len(w.requests), min(perRequest, records-first); n >= distinctRequests && count == perRequest {
			r = w.requests[n-distinctRequests]
		} else {
			batch := make([][]byte, count)
			for i := range batch {
				batch[i] = pool[(first+i)%len(pool)]
			}
			r = newRequest(batch)
		}
		w.requests = append(w.requests, r)
		w.want.merge(r.tally)
	}
	return w, nil
}

// load returns at least one record, and at most limit.
func (w *workload) load(limit int) (records [][]byte, err error) {
	var lines []byte
	if w.source == "" {
		w.source, lines = "generated", sample.New(1).Lines(limit)
	} else if lines, err = os.ReadFile(w.source); err != nil {
		return nil, err
	}
	keep := func(r *record.Record) error { //nolint:unparam // Parse fixes the signature.
		records = append(records, bytes.Clone(r.Body))
		return nil
	}
	// Each line is parsed by itself, since all together may be more than a request can hold.
	for line := range bytes.Lines(lines) {
		if len(records) >= limit {
			break
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if err := ingest.Parse("application/x-ndjson", line, keep); err != nil {
			return nil, fmt.Errorf("%s: %w", w.source, err)
		}
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("%s holds no records", w.source)
	}
	return records, nil
}

// share is the requests for a partition, counted from 0.
func (w *workload) share(partition int) iter.Seq[*request] {
	return func(yield func(*request) bool) {
		for i := partition; i < len(w.requests); i += partitions {
			if !yield(w.requests[i]) {
				return
			}
		}
	}
}
