package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"
	"time"

	"github.com/weir/weir/client"
)

// stalledOutput is how long a write may go on after the command is told to stop.
const stalledOutput = 2 * time.Second

// recordPrinter prints records, a line each. It is safe for concurrent use.
type recordPrinter struct {
	out      io.Writer
	json     bool
	terminal bool

	turn   chan struct{} // holds a token while someone prints, and guards the rest
	lines  bytes.Buffer
	broken error
}

func newRecordPrinter(out io.Writer, asJSON bool) *recordPrinter {
	// A closed pipe is then an error from the write, and the command can leave its group.
	signal.Ignore(syscall.SIGPIPE)
	return &recordPrinter{out: out, json: asJSON, terminal: isTerminal(out), turn: make(chan struct{}, 1)}
}

// print returns nil only once every record has left the process.
func (p *recordPrinter) print(ctx context.Context, records []client.Record) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if p.broken != nil || len(records) == 0 {
		return p.broken
	}
	p.lines.Reset()
	for i := range records {
		if err := p.addLine(&records[i]); err != nil {
			return err
		}
	}
	p.broken = p.flush(ctx)
	return p.broken
}

// flush gives up on a reader that has stalled, so that it cannot keep the command from stopping. The write is then left
// to end with the process, and its buffer is never used again.
func (p *recordPrinter) flush(ctx context.Context) error {
	written := make(chan error, 1)
	go func() {
		_, err := p.out.Write(p.lines.Bytes())
		if err == nil {
			err = awaitReader(p.out)
		}
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-written:
		return err
	case <-time.After(stalledOutput):
		return ctx.Err()
	}
}

func (p *recordPrinter) addLine(r *client.Record) error {
	start := p.lines.Len()
	if !p.json {
		p.lines.Write(r.Body)
	} else if err := p.addEnvelope(r); err != nil {
		return err
	}
	if p.terminal {
		text := safe(string(p.lines.Bytes()[start:]))
		p.lines.Truncate(start)
		p.lines.WriteString(text)
	}
	return p.lines.WriteByte('\n')
}

// addEnvelope gives a record the shape that it has in the API's replies.
func (p *recordPrinter) addEnvelope(r *client.Record) error {
	encoder := json.NewEncoder(&p.lines)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(printedRecordOf(r)); err != nil {
		return err
	}
	p.lines.Truncate(p.lines.Len() - len("}\n"))
	if r.Kind == client.JSON { // The encoder would take out the body's spaces.
		p.lines.WriteString(`,"body":`)
		p.lines.Write(r.Body)
	}
	return p.lines.WriteByte('}')
}

// printingEnded gives the outcome of a command that prints records. A reader that has had enough is no failure, and nor
// is Ctrl-C, unless it cut short a range that has an end.
func printingEnded(ctx context.Context, err error, bounded bool) error {
	switch {
	case errors.Is(err, syscall.EPIPE):
		return nil
	case ctx.Err() == nil || err != nil && !errors.Is(err, context.Canceled):
		return err
	case bounded:
		return ctx.Err()
	}
	return nil
}

func describeGap(gap client.Gap) string {
	if gap.Reason == client.GapDamaged {
		return fmt.Sprintf("any records at offsets %d to %d of partition %d were lost to damage", gap.From, gap.To-1, gap.Partition)
	}
	return fmt.Sprintf("retention removed offsets %d to %d of partition %d before they were read", gap.From, gap.To-1, gap.Partition)
}
