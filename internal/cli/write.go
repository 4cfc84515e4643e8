package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cli/source"
	"github.com/weir/weir/internal/record"
)

const writeHelp = `Write the records in files, or in standard input, to a topic. Files may be of any size, and
compressed with gzip or zstd. A file's name, or else its first lines, decides its format:

  ndjson   a JSON value a line
  json     the elements of an array, or values one after another
  csv      an object a row, with the header's names and text values
  lines    a record a line: JSON if it is an object, and otherwise text
  text     a record a line, never JSON
  records  a record a line with its key, headers and event time, as consume --json prints it;
           only --format chooses this one

At a bad record the command stores all that came before it, and stops. The message names the
file and the line, and says how many were stored. With --invalid keep it stores the record as
text, with the header weir-invalid, and goes on.

--follow goes on as files grow and are rotated, and takes quoted patterns. With --state it is a
shipper: it stores each line once across restarts, keeps invalid lines, and waits out outages.`

// writeJob is one run of `weir write`.
type writeJob struct {
	format, encoding, delimiter, key, lane string
	invalid, multilineStart, state         string
	partition                              uint32
	skip                                   uint64
	follow, json                           bool
	reading                                source.Options
	sending                                client.ProducerConfig

	producer *client.Producer
	progress *progressBar
	seen     atomic.Uint64
	followed int64 // records that the follower stored
}

func writeCommand() *cobra.Command {
	var conn connection
	var job writeJob
	cmd := &cobra.Command{
		Use: "write TOPIC [FILE...]", Short: "Write files or standard input to a topic", Long: writeHelp, Args: arguments,
		Example: "  weir write logs app.ndjson old.ndjson.gz\n  echo '{\"level\":\"info\"}' | weir write logs\n" +
			"  weir write orders export.csv --key-field customer\n  weir write logs /var/log/app.log --follow\n" +
			"  weir write logs '/var/log/app/*.log' --follow --state /var/lib/weir-follow",
		RunE: func(cmd *cobra.Command, args []string) error {
			paths := args[1:]
			if len(paths) == 0 {
				paths = []string{"-"}
			}
			if err := job.check(paths); err != nil {
				return err
			}
			c, err := conn.open(cmd)
			if err != nil {
				return err
			}
			defer c.Close()
			return job.run(cmd, c, args[0], paths)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&job.format, "format", "auto", "the files' `format`: auto, ndjson, json, csv, lines, text or records")
	flags.StringVar(&job.encoding, "encoding", "utf-8", "`name` of the encoding of files with no byte-order mark, such as windows-1252")
	flags.StringVar(&job.delimiter, "delimiter", "", "the `character` between CSV values, or tab; guessed by default")
	flags.IntVar(&job.reading.HeaderLine, "header-line", 0, "the `line` that holds the CSV header; guessed by default")
	flags.BoolVarP(&job.follow, "follow", "f", false, "go on as the files grow, are truncated or are rotated, until Ctrl-C")
	flags.StringVar(&job.state, "state", "", "with --follow, keep the place in each file in this `folder`, and wait out outages")
	flags.StringVar(&job.invalid, "invalid", "", "`what` to do at a bad record: reject, or keep it as text; reject unless --state is given")
	flags.StringVar(&job.multilineStart, "multiline-start", "", "a line that does not match this `regexp` continues the record before it")
	flags.Uint64Var(&job.skip, "skip", 0, "leave out the first `N` records, to resume a write that stopped")
	flags.StringVar(&job.sending.KeyField, "key-field", "", "key each JSON record by this `field`; records with one key keep their order")
	flags.StringVar(&job.key, "record-key", "", "give every record this `key`, so that all keep their order")
	flags.Uint32Var(&job.partition, "partition", 0, "write every record to this `partition`")
	flags.StringVar(&job.lane, "lane", "", "canary sends every record to the canary `lane`")
	flags.BoolVar(&job.json, "json", false, "print the count of stored records as JSON")
	cmd.MarkFlagsMutuallyExclusive("key-field", "record-key")
	conn.addFlags(cmd)
	return cmd
}

func (j *writeJob) check(paths []string) (err error) {
	j.reading.Format, err = source.ParseFormat(j.format)
	if err != nil {
		return usagef("--format: %w", err)
	}
	j.reading.Encoding, err = source.ParseEncoding(j.encoding)
	if err != nil {
		return usagef("--encoding: %w", err)
	}
	if j.delimiter == "tab" || j.delimiter == `\t` {
		j.delimiter = "\t"
	}
	switch {
	case len(j.delimiter) > 1 || strings.ContainsAny(j.delimiter, "\" \r\n"):
		return usagef("--delimiter %q cannot part values; give one character such as ';', or tab", j.delimiter)
	case j.reading.HeaderLine < 0:
		return usagef("--header-line is %d; lines count from 1", j.reading.HeaderLine)
	case j.follow && j.skip > 0 && len(paths) > 1:
		return usagef("--skip with --follow takes one file, since several are read at once")
	case j.delimiter != "":
		j.reading.Delimiter = j.delimiter[0]
	}
	if err := cmp.Or(j.checkRecordFlags(), j.checkState(paths)); err != nil {
		return err
	}
	j.sending.Partition, j.sending.Lane = client.PartitionID(j.partition), client.Lane(j.lane)
	// Only the service sees a key that comes from a field. Every other fault is found before a record is sent.
	j.sending.KeepInvalid = j.reading.KeepInvalid && j.sending.KeyField != ""
	return j.sending.Lane.Check("--lane")
}

// checkRecordFlags reads --invalid and --multiline-start.
func (j *writeJob) checkRecordFlags() (err error) {
	if !slices.Contains([]string{"", "reject", "keep"}, j.invalid) {
		return usagef("--invalid is %q; give reject or keep", j.invalid)
	}
	j.reading.KeepInvalid = j.invalid == "keep" || j.invalid == "" && j.state != ""
	if j.multilineStart == "" {
		return nil
	}
	if j.reading.Format == source.Auto {
		j.reading.Format = source.Lines
	}
	if j.reading.Format != source.Lines && j.reading.Format != source.Text {
		return usagef("--multiline-start joins lines, so it needs --format lines or text, and not %s", j.reading.Format)
	}
	j.reading.MultilineStart, err = regexp.Compile(j.multilineStart)
	if err != nil {
		return usagef("--multiline-start: %w", err)
	}
	return nil
}

func (j *writeJob) run(cmd *cobra.Command, c *client.Client, topic string, paths []string) error {
	total, err := totalSize(j.mustExist(paths))
	if err != nil {
		return err
	}
	// A wrong name, key or address is reported before any input is waited for.
	// A shipper may start during an outage, and leaves this to the follower.
	if j.state == "" {
		if _, err := c.Topic(cmd.Context(), topic); err != nil {
			return err
		}
	}
	j.producer, err = c.Producer(topic, j.sending)
	if err != nil {
		return err
	}
	typed := slices.Contains(paths, "-") && isTerminal(cmd.InOrStdin())
	j.progress = newProgressBar(cmd.ErrOrStderr(), !typed && !j.follow, "Writing", total, inBytes)
	j.reading.Notice = j.progress.say
	if typed {
		j.progress.say("reading records from the terminal; end with Ctrl-D")
	}

	readErr := j.readAll(cmd, c, topic, paths)
	// What was read is stored even after Ctrl-C. A second one ends the process.
	sendErr := j.producer.Close(context.WithoutCancel(cmd.Context()))
	j.progress.finish()
	stored := j.producer.Stored() + j.followed
	if j.json {
		if err := printJSON(cmd.OutOrStdout(), map[string]any{"topic": topic, "count": stored}); err != nil {
			return err
		}
	}
	switch stopped := errors.Is(readErr, source.ErrStopped); {
	case sendErr != nil:
		return fmt.Errorf("%w. Stored %s for certain, and perhaps the next batch", sendErr, recordCount(stored))
	case readErr == nil || stopped && j.follow:
		if !j.json {
			cmd.PrintErrf("Stored %s in %s\n", recordCount(stored), safe(topic))
		}
		return nil
	case stopped:
		readErr = context.Canceled
	}
	if stored == 0 || j.follow {
		return fmt.Errorf("%w. Stored %s", readErr, recordCount(stored))
	}
	return fmt.Errorf("%w. Stored %s before that; to go on from there, add --skip %d", readErr, recordCount(stored), j.seen.Load())
}

// totalSize finds a misspelt name before anything is stored. It is -1 if some input has no size.
func totalSize(paths []string) (total int64, err error) {
	known := true
	for _, path := range paths {
		info, err := os.Stdin.Stat()
		if path != "-" {
			info, err = os.Stat(path)
		}
		if err != nil {
			return 0, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		if info.IsDir() {
			return 0, usagef("%s is a folder; name the files in it", path)
		}
		total, known = total+info.Size(), known && info.Mode().IsRegular()
	}
	if !known || total == 0 {
		return -1, nil
	}
	return total, nil
}

// readAll reads files in turn or, if they are followed, at once.
func (j *writeJob) readAll(cmd *cobra.Command, c *client.Client, topic string, paths []string) error {
	readers, ctx := errgroup.WithContext(cmd.Context())
	key, uninterrupted := []byte(j.key), context.WithoutCancel(ctx)
	emit := func(r *record.Record) error {
		if j.seen.Add(1) <= j.skip {
			return nil
		}
		m := messageOf(r)
		if len(key) > 0 {
			m.Key = key
		}
		return j.producer.Send(uninterrupted, m)
	}
	if j.follow {
		if patterns := slices.DeleteFunc(slices.Clone(paths), isStream); len(patterns) > 0 {
			readers.Go(func() error { return j.followFiles(ctx, c, topic, patterns) })
		}
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isStream(path) })
	}
	for _, path := range paths {
		if j.follow {
			readers.Go(func() error { return j.read(ctx, cmd.InOrStdin(), path, emit) })
		} else if err := j.read(ctx, cmd.InOrStdin(), path, emit); err != nil {
			return err
		}
	}
	return readers.Wait()
}

func (j *writeJob) read(ctx context.Context, stdin io.Reader, path string, emit source.Emit) error {
	input, name := stdin, "stdin"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		input, name = file, path
	}
	return source.Read(io.TeeReader(source.Until(ctx, input), j.progress), name, j.reading, emit)
}

func recordCount(n int64) string {
	if n == 1 {
		return "1 record"
	}
	return fmt.Sprintf("%d records", n)
}
