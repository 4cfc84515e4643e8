// Command bench measures Weir beside the systems that it could be replaced by, in one run and on the same records.
// Each system is a process of its own, reached over loopback TCP. Run it from the repository: go run ./bench
//
// A peer is a file that implements system, with a row in contenders. A target is a row in targets.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	weirProgram  = "github.com/weir/weir/cmd/weir"
	natsProgram  = "github.com/nats-io/nats-server/v2"
	redisProgram = "redis-server"
)

const (
	nameWeir      = "Weir"
	nameUnflushed = "Weir before a flush"
	nameNDJSON    = "Weir without the SDK"
	nameJetStream = "JetStream"
	nameSynced    = "JetStream with fsync"
	nameRedis     = "Redis Streams"
	nameCeiling   = "the ceiling"
	nameCluster   = "Weir on three nodes"
)

// A contender says how to start a system, and what to measure on it.
type contender struct {
	name     string
	about    string // how it is set up, for the report
	program  string
	start    func(ctx context.Context, binary, data string, w *workload) (system, error)
	measures []measure
}

var contenders = []contender{
	{
		nameWeir, "the SDK's producers, with sequences and fsync before every acknowledgement; reads come from segments, and commit; " +
			"the SDK fetches up to 10 MiB and reuses its buffers",
		weirProgram, startWeir, allMeasures,
	},
	{nameUnflushed, "the same, with all records still in the journal", weirProgram, startUnflushedWeir, []measure{groupRead}},
	{nameNDJSON, "uncompressed NDJSON, with no sequences", weirProgram, startNDJSONWeir, []measure{bulkWrite}},
	{
		nameJetStream, "a message per record, no fsync, asynchronous publishing, pull consumers",
		natsProgram, startJetStream, []measure{bulkWrite, groupRead, diskUse},
	},
	{
		nameRedis, "an entry per record, pipelined, appendfsync always, consumer groups with XACK",
		redisProgram, startRedisStreams, []measure{bulkWrite, groupRead},
	},
	{
		nameSynced, "a message per record, sync_interval always, a connection for each client",
		natsProgram, startSyncedJetStream, []measure{singleWrites, deliveryDelay},
	},
	{
		nameCeiling, "Weir's batches, compressed off the clock, put straight into JetStream with fsync and read straight out",
		natsProgram, startCeiling, []measure{bulkWrite, groupRead},
	},
	{
		nameCluster, "three copies and a Redis, all on this machine, with the clients spread over the nodes",
		weirProgram, startWeirCluster, []measure{bulkWrite, groupRead, jsonRead},
	},
}

// plan is what the flags ask for.
type plan struct {
	runs    int
	only    []string
	cluster bool
	span    time.Duration // of a measure that runs by the clock
	load    *workload
	filter  *selection // nil unless it is measured

	dir      string
	binaries map[string]string // by program
}

func main() {
	if err := runFlags(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runFlags() (err error) {
	var names []string
	for _, m := range allMeasures {
		names = append(names, string(m))
	}
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	p := &plan{only: names, binaries: map[string]string{}}
	records := flag.Int("records", 1_000_000, "how many records to write; with few, Weir reads them all from its cache")
	file := flag.String("file", "", "an NDJSON file to take the records from, repeated as needed (default: generated records)")
	parent := flag.String("dir", "", "a folder on the disk to measure (default: the temporary folder)")
	query := flag.String("query", "", "the filter to measure (default: the test of one field that keeps nearest to 1%)")
	only := flag.String("only", "", "the measures to take, with commas (default: "+strings.Join(names, ",")+")")
	flag.IntVar(&p.runs, "runs", 3, "how many runs to take the median of")
	flag.BoolVar(&p.cluster, "cluster", false, "also measure Weir's writes and reads on three nodes")
	flag.DurationVar(&p.span, "span", 2*time.Second, "how long each run of single and latency lasts")
	flag.Parse()
	if *records < 1 || p.runs < 1 || p.span < pace || flag.NArg() > 0 {
		return errors.New("give -records and -runs of 1 or more, a -span of 1ms or more, and no other arguments; see -help")
	}
	if *costScale <= 0 || *flushAfter <= 0 {
		return errors.New("give -scale and -flush-after above 0")
	}
	if *only != "" {
		p.only = strings.Split(*only, ",")
	}
	for _, name := range p.only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("-only: no measure is named %q; there are %s", name, strings.Join(names, ","))
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	if p.load, err = newWorkload(*records, *file); err != nil {
		return err
	}
	if p.wants(filteredRead) {
		if p.filter, err = newSelection(p.load, *query); err != nil {
			return err
		}
	}
	if p.dir, err = os.MkdirTemp(*parent, "weir-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(p.dir)
	return p.execute(ctx)
}

func (p *plan) wants(m measure) bool { return slices.Contains(p.only, string(m)) }

// takes reports whether a measure of a contender goes into a row that was asked for.
func (p *plan) takes(c contender, m measure) bool {
	if !slices.Contains(c.measures, m) {
		return false
	}
	if c.name == nameCluster {
		return p.cluster && p.wants(m)
	}
	return p.wants(m) || slices.ContainsFunc(targets, func(t target) bool {
		return p.wants(t.measure) && t.against.measure == m && slices.Contains(t.peers, c.name)
	})
}

// execute lets the contenders take turns within each run, so that a slow minute does not fall on one of them alone.
func (p *plan) execute(ctx context.Context) error {
	entered := slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool {
		return !slices.ContainsFunc(c.measures, func(m measure) bool { return p.takes(c, m) })
	})
	if p.cluster || slices.Contains(p.only, "fleet") || slices.ContainsFunc(entered, func(c contender) bool { return c.program == redisProgram }) {
		if _, err := exec.LookPath(redisProgram); err != nil {
			return fmt.Errorf("install Redis, or leave out write, read, json and fleet with -only: %w", err)
		}
	}
	p.binaries[redisProgram] = redisProgram
	for i, program := range []string{weirProgram, natsProgram} {
		fmt.Fprintln(os.Stderr, "building", program)
		binary, err := build(ctx, program, filepath.Join(p.dir, fmt.Sprint("program", i)))
		if err != nil {
			return err
		}
		p.binaries[program] = binary
	}
	got := results{}
	for run := range p.runs {
		for _, c := range entered {
			fmt.Fprintf(os.Stderr, "run %d of %d: %s\n", run+1, p.runs, c.name)
			if err := p.trial(ctx, c, got); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	more, err := p.runScenarios(ctx)
	return errors.Join(err, p.report(os.Stdout, entered, got, more))
}

// runScenarios goes on past one that fails, whose error should not cost the others their figures.
func (p *plan) runScenarios(ctx context.Context) (rows []row, failures error) {
	for _, s := range scenarios {
		if !slices.Contains(p.only, s.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "measuring", s.name)
		dir, err := os.MkdirTemp(p.dir, "scenario")
		if err != nil {
			return rows, errors.Join(failures, err)
		}
		more, err := s.run(ctx, p.binaries[weirProgram], p.binaries[natsProgram], dir, p.load)
		if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		rows = append(rows, more...)
	}
	return rows, failures
}
