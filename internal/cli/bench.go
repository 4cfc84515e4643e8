package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

const benchHelp = `Load a deployment with made-up log records, and print how fast it took them and gave them back.

It writes for --duration while a group reads along, and then times a second group that reads the
backlog, for no longer than that. The topic and the groups are its own, and it removes them at the
end, also after Ctrl-C. It needs a key with the admin scope.

The load is real: it takes disk space, counts against quotas, is billed, and competes with other
tenants. Without --rate it writes as fast as it can, so the latency is that of a full queue.`

const (
	longestBench = time.Hour
	// benchGrace bounds each step around the timed ones: setting up, catching up and removing.
	benchGrace = 30 * time.Second
)

// benchReport is the output of --json.
type benchReport struct {
	Partitions  int          `json:"partitions"`
	Writers     int          `json:"writers"`
	Consumers   int          `json:"consumers"`
	Write       benchRate    `json:"write"`
	Read        benchRate    `json:"read"`
	Backlog     benchRate    `json:"backlog_read"`
	Latency     benchLatency `json:"latency_ms"`
	StoredBytes uint64       `json:"stored_bytes"`
}

// benchRate counts bytes before compression.
type benchRate struct {
	Records          int64   `json:"records"`
	Bytes            int64   `json:"bytes"`
	Seconds          float64 `json:"seconds"`
	RecordsPerSecond int64   `json:"records_per_second"`
	BytesPerSecond   int64   `json:"bytes_per_second"`
}

type benchLatency struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

func newBenchRate(records, bytes int64, took time.Duration) benchRate {
	s := max(took, time.Microsecond).Seconds()
	return benchRate{records, bytes, s, int64(float64(records)/s + 0.5), int64(float64(bytes) / s)}
}

func benchCommand() *cobra.Command {
	var conn connection
	var job benchJob
	cmd := leaf("bench", "Load a deployment, and print its rates and latency",
		"weir bench\nweir bench --rate 50000 --duration 1m --partitions 16 --consumers 4 --json")
	cmd.Long = benchHelp
	flags := cmd.Flags()
	flags.DurationVar(&job.duration, "duration", 10*time.Second, "how long to write, up to 1h")
	flags.IntVar(&job.rate, "rate", 0, "`records` to write each second; as many as it can by default")
	flags.IntVar(&job.partitions, "partitions", 4, "`number` of partitions")
	flags.IntVar(&job.writers, "writers", 4, "`number` of writes in flight")
	flags.IntVar(&job.consumers, "consumers", 1, "`number` of consumers in each group")
	conn.addFlags(cmd)
	open := func(cmd *cobra.Command) (_ *client.Client, err error) {
		if err := job.check(); err != nil {
			return nil, err
		}
		job.config, err = conn.config(cmd)
		if err != nil {
			return nil, err
		}
		return client.New(job.config)
	}
	return showing(cmd, open, func(ctx context.Context, c *client.Client, _ []string) (benchReport, error) {
		job.client, job.name = c, "bench-"+strings.ToLower(rand.Text()[:12])
		if isTerminal(cmd.ErrOrStderr()) {
			cmd.PrintErrf("Loading topic %s for %s.\n", job.name, durationText(job.duration))
		}
		return job.inScratchTopic(ctx)
	}, drawBench)
}

func (j *benchJob) check() error {
	switch {
	case j.duration <= 0 || j.duration > longestBench:
		return usagef("--duration is %v; give more than 0s, and at most 1h", j.duration)
	case j.rate < 0:
		return usagef("--rate is %d; give records a second, or 0 for no limit", j.rate)
	case j.partitions < 1:
		return usagef("--partitions is %d; give 1 or more", j.partitions)
	case j.writers < 1 || j.writers > 64:
		return usagef("--writers is %d; give 1 to 64", j.writers)
	case j.consumers < 1 || j.consumers > j.partitions:
		return usagef("--consumers is %d; give 1 to %d, the number of partitions", j.consumers, j.partitions)
	}
	return nil
}

func (j *benchJob) inScratchTopic(ctx context.Context) (benchReport, error) {
	// Ctrl-C does not cut this short, or the topic might appear after it was looked for.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), benchGrace)
	defer cancel()
	// The retention outlasts a run, and frees the disk after one that was killed.
	_, err := j.client.CreateTopic(creating, client.TopicSettings{
		Name: j.name, Partitions: &j.partitions, Retention: new(client.Seconds((2*j.duration + time.Hour).Seconds())),
	})
	if err != nil {
		return benchReport{}, err
	}
	result, err := j.run(ctx)
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	switch left := j.remove(context.WithoutCancel(ctx)); {
	case left != nil && err != nil:
		return result, fmt.Errorf("%w, after: %s", left, err.Error())
	case left != nil:
		return result, left
	}
	return result, err
}

func (j *benchJob) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, benchGrace)
	defer cancel()
	for _, err := range []error{
		j.client.DeleteGroup(ctx, j.name, true),
		j.client.DeleteGroup(ctx, j.backlogGroup(), true),
		j.client.DeleteTopic(ctx, j.name, true),
	} {
		if err != nil && client.CodeOf(err) != client.NotFound {
			return errors.New("delete the topic and the groups whose names begin with " + j.name + " yourself: " + err.Error())
		}
	}
	return nil
}

func drawBench(s *textOutput, r benchReport) {
	s.table("LOAD", "RECORDS", "RECORDS/S", "BYTES/S")
	line := func(name string, rate benchRate) {
		s.row(name, humanize.Comma(rate.Records), humanize.Comma(rate.RecordsPerSecond), sizeText(rate.BytesPerSecond))
	}
	line("write", r.Write)
	line("read", r.Read)
	line("backlog", r.Backlog)
	ms := func(v float64) string { return fmt.Sprintf("%.1fms", v) }
	s.table("LATENCY", "P50", "P99", "MAX")
	s.row("end-to-end", ms(r.Latency.P50), ms(r.Latency.P99), ms(r.Latency.Max))
	s.note("Bytes are counted before compression: %s were stored as %s.", sizeText(r.Write.Bytes), sizeText(r.StoredBytes))
}
