package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/api"
)

var weirReady = regexp.MustCompile(`"msg":"listening".*"public":"([^"]+)".*"internal":"([^"]+)"`)

const logsetPath = "/v1/regions/local/logsets/default"

// weir is the real binary with its defaults, but for -flush-after.
type weir struct {
	process   *process   // the server, or a cluster's Redis
	nodes     []*process // a cluster's
	endpoints []string
	internal  string // the first node's
	load      *workload
	client    *http.Client
	token     string
	logset    string   // its URL
	topic     string   // random, so that no record holds it
	groups    []string // their URLs
}

func newWeir(load *workload) *weir {
	return &weir{
		load: load, token: rand.Text(), topic: rand.Text()[:12],
		client: &http.Client{
			Timeout:   patience,
			Transport: &http.Transport{MaxIdleConnsPerHost: singleClients, DisableCompression: true},
		},
	}
}

// logsetAt spreads clients over the nodes.
func (w *weir) logsetAt(client int) string { return w.endpoints[client%len(w.endpoints)] + logsetPath }

func (w *weir) recordsURL(partition int) string {
	return fmt.Sprintf("%s/topics/%s/records?partition=%d", w.logsetAt(partition), w.topic, partition+1)
}

func startWeir(ctx context.Context, binary, data string, load *workload) (system, error) {
	return startWeirWith(ctx, binary, data, load)
}

// startUnflushedWeir keeps the workload in the journal.
func startUnflushedWeir(ctx context.Context, binary, data string, load *workload) (system, error) {
	return startWeirWith(ctx, binary, data, load, "--flush-after=1h", fmt.Sprint("--segment-bytes=", 256<<20))
}

// ndjsonWeir is written to without the SDK.
type ndjsonWeir struct{ *weir }

func startNDJSONWeir(ctx context.Context, binary, data string, load *workload) (system, error) {
	w, err := startWeirWith(ctx, binary, data, load)
	return ndjsonWeir{w}, err
}

func (w ndjsonWeir) write(ctx context.Context) ([]worker, error) { return w.writeNDJSON(ctx) }

// startWeirWith gives the server more flags.
func startWeirWith(ctx context.Context, binary, data string, load *workload, flags ...string) (*weir, error) {
	w := newWeir(load)
	args := append([]string{"serve", "--data", data, "--public", "127.0.0.1:0", "--internal", "127.0.0.1:0", flushFlag()}, flags...)
	p, match, err := startProcess(ctx, weirReady, []string{"WEIR_OPERATOR_TOKEN=" + w.token}, binary, args...)
	if err != nil {
		return nil, err
	}
	w.process, w.endpoints, w.logset = p, match[1:2], match[1]+logsetPath
	if err := w.onboard(ctx, match[2]); err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return w, nil
}

func (w *weir) onboard(ctx context.Context, internal string) error {
	w.internal = internal
	var tenant struct{ Key struct{ ID, Secret string } }
	if err := w.call(ctx, http.MethodPost, internal+"/v1/tenants", map[string]string{"name": "bench"}, &tenant); err != nil {
		return err
	}
	w.token = tenant.Key.ID + ":" + tenant.Key.Secret
	return w.call(ctx, http.MethodPost, w.logset+"/topics", api.TopicSettings{Name: w.topic, Partitions: new(partitions)}, &api.Topic{})
}

// writeNDJSON sends lines, uncompressed and unnumbered, as a script would.
func (w *weir) writeNDJSON(context.Context) ([]worker, error) {
	workers := make([]worker, partitions)
	for i := range workers {
		url := w.recordsURL(i)
		workers[i] = func(ctx context.Context, t *tally) error {
			var reply bytes.Buffer
			for r := range w.load.share(i) {
				if err := w.send(ctx, http.MethodPost, url, "Content-Type", "application/x-ndjson", r.lines, &reply); err != nil {
					return err
				}
				var written api.WriteReply
				if err := json.Unmarshal(reply.Bytes(), &written); err != nil || written.Count != len(r.records) {
					return fmt.Errorf("a write of %d records was answered with %s", len(r.records), &reply)
				}
				t.merge(r.tally)
			}
			return nil
		}
	}
	return workers, nil
}

func (w *weir) sender(partition int) (sendOne, error) {
	url, reply := w.recordsURL(partition), new(bytes.Buffer)
	return func(ctx context.Context, body []byte) error {
		return w.send(ctx, http.MethodPost, url, "Content-Type", "application/x-ndjson", body, reply)
	}, nil
}

func (w *weir) stop(ctx context.Context) error {
	var err error
	for _, url := range w.groups {
		var group api.GroupPage
		if err = errors.Join(err, w.call(ctx, http.MethodGet, url, nil, &group)); group.Lag != 0 {
			err = errors.Join(err, fmt.Errorf("a group left %d records uncommitted", group.Lag))
		}
	}
	w.client.CloseIdleConnections()
	// Together, or the last node would wait for a majority that has gone.
	var nodes errgroup.Group
	for _, node := range w.nodes {
		if node != nil {
			nodes.Go(node.stop)
		}
	}
	return errors.Join(err, nodes.Wait(), w.process.stop())
}

// call makes a control call.
func (w *weir) call(ctx context.Context, method, url string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	var reply bytes.Buffer
	if err := w.send(ctx, method, url, "Content-Type", "application/json", body, &reply); err != nil {
		return err
	}
	return json.Unmarshal(reply.Bytes(), out)
}

// send makes a request with one extra header, and replaces the contents of reply.
func (w *weir) send(ctx context.Context, method, url, header, value string, body []byte, reply *bytes.Buffer) error {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+w.token)
	request.Header.Set(header, value)
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply.Reset()
	if _, err := reply.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, url, response.Status, reply)
	}
	return nil
}
