package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/task"
)

const (
	floodConnections = 64
	// floodLeadIn lets a flood reach its pace, and the server forget that the quiet tenant was active.
	floodLeadIn = 1200 * time.Millisecond
	floodSpan   = 2 * time.Second
	// floodBacklog is how many requests' records there are to read.
	floodBacklog = 50
	quietPause   = 5 * time.Millisecond
)

// A flood is one call, made over and over on each connection.
type flood struct {
	name, method, path string
	bodies             [][]byte
}

func floods(w *workload) ([]flood, error) {
	keyed, err := keyedBodies(w)
	if err != nil {
		return nil, err
	}
	large := [][]byte{bytes.Join(keyed[:4], nil), bytes.Join(keyed[4:8], nil)}
	none := [][]byte{nil}
	return []flood{
		{"large writes", http.MethodPost, "/topics/narrow/records", large},
		{"keyed writes", http.MethodPost, "/topics/wide/records?key_field=k", keyed},
		{"large reads", http.MethodGet, "/topics/narrow/partitions/1/records?offset=1&max_bytes=4194304", none},
		{"searches", http.MethodGet, "/topics/narrow/records?text=no-record-has-this", none},
		{"admin calls", http.MethodGet, "/topics/wide", none},
	}, nil
}

// fairScenario times a quiet tenant's calls beside each of another's floods. Each flood has a new server.
func fairScenario(ctx context.Context, weirBinary, _, dir string, w *workload) (rows []row, err error) {
	all, err := floods(w)
	if err != nil {
		return nil, err
	}
	for _, f := range all {
		err := withDeployment(ctx, weirBinary, dir, func(d *deployment) error {
			more, err := f.measure(ctx, d, w)
			rows = append(rows, more...)
			return err
		})
		if err != nil {
			return rows, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return rows, nil
}

func (f flood) measure(ctx context.Context, d *deployment, w *workload) ([]row, error) {
	quiet, err := newQuietTenant(ctx, d, w)
	if err != nil {
		return nil, err
	}
	if err := prepareFlood(ctx, d, w); err != nil {
		return nil, err
	}
	calm, err := quiet.probe(ctx, scaledTime(floodSpan/2))
	if err != nil {
		return nil, err
	}

	var answered atomic.Int64
	var over atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	for connection := range floodConnections {
		group.Go(func() error {
			for i := connection; !over.Load(); i++ {
				if err := f.send(ctx, d, f.bodies[i%len(f.bodies)]); err != nil {
					return err
				}
				answered.Add(1)
			}
			return nil
		})
	}
	rateDuring := func(wait func() error) (float64, error) {
		before, start := answered.Load(), time.Now()
		err := wait()
		return float64(answered.Load()-before) / time.Since(start).Seconds(), err
	}
	var flooded quietTimings
	var alone, beside float64
	group.Go(func() (err error) {
		defer over.Store(true)
		if err := task.Sleep(ctx, floodLeadIn); err != nil {
			return err
		}
		alone, err = rateDuring(func() error { return task.Sleep(ctx, scaledTime(floodSpan)) })
		if err != nil {
			return err
		}
		beside, err = rateDuring(func() (err error) {
			flooded, err = quiet.probe(ctx, scaledTime(floodSpan))
			return err
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	rate := row{measure: f.name + ": the flood's rate", weir: fmt.Sprintf("%.0f calls/s alone, %.0f beside the quiet tenant", alone, beside)}
	return slices.Concat(
		slowdownRows(f.name+": a quiet write", flooded.writes, calm.writes),
		slowdownRows(f.name+": a quiet fetch", flooded.fetches, calm.fetches),
		[]row{rate},
	), nil
}

func prepareFlood(ctx context.Context, d *deployment, w *workload) error {
	if err := d.createTopic(ctx, "narrow", narrowTopic); err != nil {
		return err
	}
	if err := d.createTopic(ctx, "wide", wideTopic); err != nil {
		return err
	}
	fill := flood{method: http.MethodPost, path: "/topics/narrow/records?partition=1"}
	for i := range floodBacklog {
		if err := fill.send(ctx, d, w.requests[i%len(w.requests)].lines); err != nil {
			return err
		}
	}
	return nil
}

// send drops the reply unparsed, so that the flood's client takes little from the server's processors.
func (f flood) send(ctx context.Context, d *deployment, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, f.method, d.config.Endpoint+defaultLogset+f.path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+d.config.Key)
	request.Header.Set("Content-Type", "application/x-ndjson")
	response, err := d.config.HTTPClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reply, _ := io.ReadAll(response.Body) // The status is the error, and this only explains it.
		return fmt.Errorf("%s %s: %s: %s", f.method, f.path, response.Status, reply)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func slowdownRows(measure string, flooded, calm timings) []row {
	at := func(percentile int, bound float64) row {
		slow, usual := flooded.percentile(percentile), calm.percentile(percentile)
		figures := inMillis(slow) + " against " + inMillis(usual)
		return atMost(fmt.Sprintf("%s, p%d of %d", measure, percentile, len(flooded)), figures, float64(slow)/float64(usual), bound)
	}
	return []row{at(50, 3), at(95, 5)}
}

func (t timings) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(t))[len(t)*p/100]
}

// quietTenant writes one record at a time, and fetches it with a commit.
type quietTenant struct {
	*deployment
	record        []byte
	lease, cursor string
}

type quietTimings struct{ writes, fetches timings }

const quietConsumer = "/groups/quiet/consumers/a"

func newQuietTenant(ctx context.Context, d *deployment, w *workload) (*quietTenant, error) {
	key, err := d.addTenant(ctx, "quiet", 1)
	if err != nil {
		return nil, err
	}
	q := &quietTenant{deployment: d.as(key), record: w.nth(0)}
	q.config.HTTPClient = &http.Client{Transport: &http.Transport{DisableCompression: true}}
	reply, err := q.call(ctx, http.MethodPut, quietConsumer, nil, api.ConsumerSettings{TopicIDs: api.TopicRefs{"logs"}, OffsetStartTime: api.Begin})
	if err != nil {
		return nil, err
	}
	var registration api.Registration
	if err := json.Unmarshal(reply, &registration); err != nil {
		return nil, err
	}
	q.lease = registration.Lease
	return q, q.fetch(ctx, keysPerPartition)
}

func (q *quietTenant) probe(ctx context.Context, span time.Duration) (took quietTimings, err error) {
	url := q.config.Endpoint + defaultLogset + "/topics/logs/records"
	for end := time.Now().Add(span); time.Now().Before(end); {
		start := time.Now()
		if _, err := q.send(ctx, http.MethodPost, url, http.Header{"Content-Type": {"application/x-ndjson"}}, q.record); err != nil {
			return took, err
		}
		written := time.Now()
		if err := q.fetch(ctx, 1); err != nil {
			return took, err
		}
		took.writes, took.fetches = append(took.writes, written.Sub(start)), append(took.fetches, time.Since(written))
		if err := task.Sleep(ctx, quietPause); err != nil {
			return took, err
		}
	}
	return took, nil
}

func (q *quietTenant) fetch(ctx context.Context, want int) error {
	reply, err := q.call(ctx, http.MethodPost, quietConsumer+"/fetch", nil, api.FetchRequest{Lease: q.lease, Cursor: q.cursor, Commit: true})
	if err != nil {
		return err
	}
	var got struct {
		Records []json.RawMessage
		Cursor  string
	}
	if err := json.Unmarshal(reply, &got); err != nil || len(got.Records) != want {
		return fmt.Errorf("a fetch of %d records was answered with %s", want, reply)
	}
	q.cursor = got.Cursor
	return nil
}
