package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir/weir/internal/api"
)

// What the scenarios about the cost of tenants and partitions share.

var (
	costScale = flag.Float64("scale", 1, "multiplies the sizes and times of keyed, repeats, spread, commit, unwritten, history, freeing, "+
		"fair, fleet and the bucket's measures")
	flushAfter = flag.Duration("flush-after", time.Second, "Weir's --flush-after; it is short so that short runs include the writing of segments")
)

const (
	// upkeepRound is a little over the pause between two rounds of a journal's upkeep.
	upkeepRound = 1500 * time.Millisecond
	metricsPoll = 250 * time.Millisecond
)

func scaled(n, least int) int { return max(int(float64(n)**costScale), least) }

func scaledTime(d time.Duration) time.Duration {
	return max(time.Duration(float64(d)**costScale), 200*time.Millisecond)
}

func flushFlag() string { return "--flush-after=" + flushAfter.String() }

func atMost(measure, figures string, ratio, bound float64) row {
	return row{measure: measure, weir: fmt.Sprintf("%s: %.2f×", figures, ratio), target: fmt.Sprintf("at most %g×", bound), met: ratio <= bound}
}

func atLeast(measure, figures string, ratio, bound float64) row {
	return row{measure: measure, weir: fmt.Sprintf("%s: %.2f×", figures, ratio), target: fmt.Sprintf("at least %g×", bound), met: ratio >= bound}
}

func within(measure string, took, bound time.Duration) row {
	return row{measure: measure, weir: fmt.Sprintf("%.1f s", took.Seconds()), target: fmt.Sprintf("at most %.0f s", bound.Seconds()), met: took <= bound}
}

// metrics are a gateway's, each summed over its labels.
type metrics map[string]float64

func scrape(ctx context.Context, client *http.Client, internal string) (metrics, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, internal+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var text bytes.Buffer
	if _, err := text.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the metrics: %s: %s", response.Status, &text)
	}
	found := metrics{}
	for line := range strings.Lines(text.String()) {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0] == "#" {
			continue
		}
		name, _, _ := strings.Cut(fields[0], "{")
		value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
		if err != nil {
			return nil, fmt.Errorf("the metrics: %w", err)
		}
		found[name] += value
	}
	return found, nil
}

// settle waits until what was written is in segments, and the journals are purged. Each flush, merge and snapshot adds an
// entry, so upkeep is over when none has come for longer than a record may wait.
func settle(ctx context.Context, client *http.Client, internal string) error {
	ctx, cancel := context.WithTimeout(ctx, scenarioPatience)
	defer cancel()
	var entries float64
	changed := time.Now()
	for {
		m, err := scrape(ctx, client, internal)
		if err != nil {
			return fmt.Errorf("waiting for the journals to be flushed: %w", err)
		}
		if now := m["weir_journal_entries_total"]; now != entries {
			entries, changed = now, time.Now()
		}
		if m["weir_journal_segments"] > 0 && time.Since(changed) > *flushAfter+upkeepRound {
			return nil
		}
		if err := receiveFrom(ctx, time.After(metricsPoll)); err != nil {
			return fmt.Errorf("waiting for the journals to be flushed: %w", err)
		}
	}
}

func (d *deployment) settle(ctx context.Context) error {
	return settle(ctx, d.config.HTTPClient, d.internal)
}

func (d *deployment) metrics(ctx context.Context) (metrics, error) {
	return scrape(ctx, d.config.HTTPClient, d.internal)
}

// cpu is the seconds that the server has used. It does not ask the server, whose answer would be counted.
func (d *deployment) cpu() (float64, error) {
	process, err := procfs.NewProc(d.process.cmd.Process.Pid)
	if err != nil {
		return 0, fmt.Errorf("measuring CPU needs Linux: %w", err)
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}

// folderSize skips files that a running server removes meanwhile.
func folderSize(dir string) (size int64, err error) {
	err = filepath.Walk(dir, func(_ string, file fs.FileInfo, err error) error {
		if os.IsNotExist(err) {
			return nil
		}
		if err == nil && file.Mode().IsRegular() {
			size += file.Size()
		}
		return err
	})
	return size, err
}

// as returns a handle that calls with another key, until the server restarts.
func (d *deployment) as(key string) *deployment {
	other := &deployment{internal: d.internal, config: d.config}
	other.config.Key = key
	return other
}

// addTenants makes tenants that each have a topic named logs, with records in every partition. It returns their keys.
func (d *deployment) addTenants(ctx context.Context, count, partitions int) ([]string, error) {
	keys := make([]string, count)
	return keys, eachOf(ctx, count, func(ctx context.Context, i int) (err error) {
		// This is off the clock, and a cluster that has just started may still be electing its leaders.
		for try := 1; ; try++ {
			keys[i], err = d.addTenant(ctx, fmt.Sprintf("t%d-%d", i, try), partitions)
			if err == nil || try == setupTries || ctx.Err() != nil {
				return err
			}
			fmt.Fprintln(os.Stderr, "making another tenant, after:", err)
		}
	})
}

const setupTries = 5

func (d *deployment) addTenant(ctx context.Context, name string, partitions int) (key string, err error) {
	reply, err := d.as(d.operator).send(ctx, http.MethodPost, d.internal+"/v1/tenants", nil, fmt.Appendf(nil, `{"name":%q}`, name))
	if err != nil {
		return "", err
	}
	var created api.NewTenant
	if err := json.Unmarshal(reply, &created); err != nil {
		return "", err
	}
	tenant := d.as(created.Key.Token())
	if _, err := tenant.call(ctx, http.MethodPost, "/topics", nil, api.TopicSettings{Name: "logs", Partitions: &partitions}); err != nil {
		return "", err
	}
	return tenant.config.Key, tenant.writeEverywhere(ctx, "logs", partitions)
}

// keysPerPartition is enough for no partition to be missed.
const keysPerPartition = 20

// writeEverywhere gives each of a topic's partitions a few small records, in one write.
func (d *deployment) writeEverywhere(ctx context.Context, topic string, partitions int) error {
	var body []byte
	for key := range keysPerPartition * partitions {
		body = fmt.Appendf(body, "{\"k\":\"%d\"}\n", key)
	}
	written, err := d.writeKeyed(ctx, topic, body, keysPerPartition*partitions)
	if err == nil && len(written.Partitions) != partitions {
		return fmt.Errorf("a write reached %d of %d partitions", len(written.Partitions), partitions)
	}
	return err
}

// writeKeyed writes records whose field k is their key.
func (d *deployment) writeKeyed(ctx context.Context, topic string, body []byte, count int) (written api.WriteReply, err error) {
	url := fmt.Sprintf("%s%s/topics/%s/records?key_field=k", d.config.Endpoint, defaultLogset, topic)
	reply, err := d.send(ctx, http.MethodPost, url, http.Header{"Content-Type": {"application/x-ndjson"}}, body)
	if err != nil {
		return written, err
	}
	if err := json.Unmarshal(reply, &written); err != nil || written.Count != count {
		return written, fmt.Errorf("a write of %d records was answered with %s", count, reply)
	}
	return written, nil
}
