// Command bench measures Weir beside the systems that it could be replaced by, in one run and on the same records.
// Each system is a process of its own, reached over loopback TCP. Run it from the repository: go run ./bench
//
// A peer is a file that implements system, with a row in contenders. A measure is a row in measures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// A contender says how to build and start a system.
type contender struct {
	name    string
	about   string // how it is set up, for the report
	program string // the Go package of its server
	start   func(ctx context.Context, binary, data string, w *workload) (system, error)
}

// Weir comes first. The rest are its peers.
var contenders = []contender{
	{"Weir", "over HTTP, with fsync before every acknowledgement", "github.com/weir/weir/cmd/weir", startWeir},
	{
		"JetStream", "a message per record, no fsync, asynchronous publishing, pull consumers",
		"github.com/nats-io/nats-server/v2", startJetStream,
	},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	records := flag.Int("records", 2_000_000, "how many records to write; far fewer are read back from Weir's cache")
	file := flag.String("file", "", "an NDJSON file to take the records from, repeated as needed (default: generated records)")
	parent := flag.String("dir", "", "a folder on the disk to measure (default: the temporary folder)")
	flag.Parse()
	if *records < 1 || flag.NArg() > 0 {
		return errors.New("give -records of 1 or more, and no other arguments; see -help")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	w, err := newWorkload(*records, *file)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(*parent, "weir-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	results := make([]rates, len(contenders))
	for i, c := range contenders {
		fmt.Fprintf(os.Stderr, "measuring %s\n", c.name)
		if results[i], err = c.measure(ctx, dir, w); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return report(os.Stdout, w, results)
}
