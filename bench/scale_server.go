package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

var scenarios = []scenario{
	{"hand-over", handOverScenario},
	{"seek", seekScenario},
	{"large-group", crowdScenario},
	{"memory", memoryScenario},
	{"keyed", keyedScenario},
	{"repeats", repeatsScenario},
	{"spread", spreadScenario},
	{"commit", commitScenario},
	{"copy", copyScenario},
	{"sdks", sdksScenario},
	{"follow", followScenario},
	{"search", searchScenario},
	{"kafka", kafkaScenario},
	{"syslog-ng", syslogScenario},
	{"unwritten", unwrittenScenario},
	{"history", historyScenario},
	{"freeing", freeingScenario},
	{"fair", fairScenario},
	{"fleet", fleetScenario},
	{"bucket-backlog", bucketBacklogScenario},
	{"bucket-tail", bucketTailScenario},
	{"bucket-disk", bucketDiskScenario},
	{"bucket-quiet", bucketQuietScenario},
}

const (
	// scenarioPatience bounds a wait for many clients at once.
	scenarioPatience = 5 * time.Minute
	defaultLogset    = "/v1/regions/local/logsets/default"
)

var (
	deploymentReady = regexp.MustCompile(`"msg":"listening".*"public":"([^"]+)".*"internal":"([^"]+)"`)
	errLeaseExpired = errors.New("the lease has expired")
)

// deployment is the real binary with one tenant, and its defaults but for -flush-after. It keeps its data over a restart.
type deployment struct {
	binary, data, operator string
	env, flags             []string
	process                *process // nil while it is stopped
	internal               string
	config                 client.Config
	sdk                    *client.Client
}

func newDeployment(binary, data, operator string) *deployment {
	return &deployment{binary: binary, data: data, operator: operator, config: client.Config{
		Key: operator, Region: "local",
		HTTPClient: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2048, DisableCompression: true}},
	}}
}

// withDeployment runs use on an empty deployment, and removes it afterwards.
func withDeployment(ctx context.Context, binary, dir string, use func(*deployment) error, flags ...string) error {
	return withVariables(ctx, binary, dir, nil, use, flags...)
}

// withVariables is withDeployment for a server that needs more in its environment.
func withVariables(ctx context.Context, binary, dir string, env []string, use func(*deployment) error, flags ...string) (err error) {
	d := newDeployment(binary, filepath.Join(dir, "weir-"+rand.Text()), rand.Text())
	d.env, d.flags = env, flags
	defer func() { err = errors.Join(err, d.stop(), os.RemoveAll(d.data)) }()
	if err := d.start(ctx); err != nil {
		return err
	}
	reply, err := d.send(ctx, http.MethodPost, d.internal+"/v1/tenants", nil, []byte(`{"name":"bench"}`))
	if err != nil {
		return err
	}
	var tenant api.NewTenant
	if err := json.Unmarshal(reply, &tenant); err != nil {
		return err
	}
	d.config.Key = tenant.Key.Token()
	if err := d.connect(); err != nil {
		return err
	}
	return use(d)
}

// connect points the SDK at the present endpoint, with the present key.
func (d *deployment) connect() (err error) {
	d.sdk, err = client.New(d.config)
	return err
}

func (d *deployment) start(ctx context.Context) error {
	args := []string{"serve", "--data", d.data, "--public", "127.0.0.1:0", "--internal", "127.0.0.1:0", flushFlag()}
	env := append([]string{"WEIR_OPERATOR_TOKEN=" + d.operator}, d.env...)
	p, match, err := startProcess(ctx, deploymentReady, env, d.binary, append(args, d.flags...)...)
	if err != nil {
		return err
	}
	d.process, d.config.Endpoint, d.internal = p, match[1], match[2]
	if err := d.connect(); err != nil {
		return err
	}
	return pollUntil(ctx, "the server to be ready", func() bool {
		_, err := d.send(ctx, http.MethodGet, d.config.Endpoint+"/readyz", nil, nil)
		return err == nil
	})
}

func (d *deployment) stop() error {
	p := d.process
	if d.process = nil; p == nil {
		return nil
	}
	d.config.HTTPClient.CloseIdleConnections()
	return p.stop()
}

func (d *deployment) kill() {
	_ = d.process.cmd.Process.Kill() // It fails only if the server has already gone.
	<-d.process.exited
	d.process = nil
}

// restart empties the server's caches, though not the operating system's.
func (d *deployment) restart(ctx context.Context) error {
	if err := d.stop(); err != nil {
		return err
	}
	return d.start(ctx)
}

func (d *deployment) createTopic(ctx context.Context, name string, partitions int) error {
	_, err := d.sdk.CreateTopic(ctx, client.TopicSettings{Name: name, Partitions: &partitions})
	return err
}

// call sends in as JSON to a path under the logset.
func (d *deployment) call(ctx context.Context, method, path string, header http.Header, in any) ([]byte, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	return d.send(ctx, method, d.config.Endpoint+defaultLogset+path, header, body)
}

// send never retries, so that no failure hides inside a figure.
func (d *deployment) send(ctx context.Context, method, url string, header http.Header, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header.Clone()
	}
	request.Header.Set("Authorization", "Bearer "+d.config.Key)
	response, err := d.config.HTTPClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusGone:
		return nil, errLeaseExpired
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, response.Status, reply)
	}
	return reply, err
}

// pollUntil is for waits that are off the clock.
func pollUntil(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		}
	}
	return nil
}

// timings are repeats of one measurement.
type timings []time.Duration

func (t timings) median() time.Duration { return slices.Sorted(slices.Values(t))[len(t)/2] }

func (t timings) String() string { return inMillis(t.median()) }

func inMillis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

// growthRow compares Weir with itself at two sizes.
func growthRow(measure string, small, large timings) row {
	ratio := float64(large.median()) / float64(small.median())
	return row{
		measure: measure, weir: fmt.Sprintf("%v against %v: %.2f×", large, small, ratio),
		target: "at most 2×", met: ratio <= 2,
	}
}
