package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"sync"

	"github.com/weir/weir/client"
)

// maxBlamed is how many records may be blamed with no success between them. After that the command is taken to be at fault,
// so that a sink that is down does not empty the topic into the dead letters.
const maxBlamed = 3

// The statuses with which a shell says that it could not start a program.
const (
	shellCannotRun = 126
	shellNotFound  = 127
)

// commandSink gives batches to the command of --exec. It is safe for concurrent use, and runs one command at a time.
type commandSink struct {
	command     string
	json        bool
	out, errOut io.Writer
	// hasDeadLetters is asked at each failure, since the group may be given a dead-letter topic while the consumer runs.
	hasDeadLetters func(context.Context) (bool, error)

	mu     sync.Mutex
	blamed map[recordPlace]bool // since the last success
}

type recordPlace struct {
	topic     string
	partition client.PartitionID
	offset    client.Offset
}

// handle is a client.Handler.
func (s *commandSink) handle(ctx context.Context, records []client.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	failure := s.run(ctx, records)
	if !isRefusal(failure) {
		return failure
	}
	narrow, err := s.hasDeadLetters(ctx)
	if err != nil || !narrow {
		return errors.Join(failure, err)
	}
	return s.narrow(ctx, records, failure)
}

// narrow takes a batch that has failed, and runs its halves in order until one record fails alone.
func (s *commandSink) narrow(ctx context.Context, records []client.Record, failure error) error {
	if len(records) == 1 {
		return s.blame(records[0], failure)
	}
	middle := len(records) / 2
	for _, half := range [][]client.Record{records[:middle], records[middle:]} {
		err := s.run(ctx, half)
		if isRefusal(err) {
			err = s.narrow(ctx, half, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *commandSink) blame(r client.Record, failure error) error {
	place := recordPlace{r.Topic, r.Partition, r.Offset}
	if !s.blamed[place] && len(s.blamed) >= maxBlamed {
		return fmt.Errorf("%w; it has failed on %d other records with no success between, so no more are rejected until it succeeds", failure, maxBlamed)
	}
	s.blamed[place] = true
	return client.FailedAt(r, failure)
}

// refusal is a command that ran, and did not exit 0.
type refusal struct{ error }

func isRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

// run lets a command that has started finish, even if ctx ends, so that its work is whole and can be committed.
func (s *commandSink) run(ctx context.Context, records []client.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	input := recordPrinter{json: s.json}
	for i := range records {
		if err := input.addLine(&records[i]); err != nil {
			return client.Stop(err)
		}
	}
	child := shellCommand(s.command)
	child.Stdin, child.Stdout, child.Stderr = &input.lines, s.out, s.errOut
	err := child.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		clear(s.blamed)
		return nil
	case ctx.Err() != nil: // Ctrl-C reaches the command too, and is no record's fault.
		return ctx.Err()
	case !exited || exit.ExitCode() == shellCannotRun || exit.ExitCode() == shellNotFound:
		return client.Stop(fmt.Errorf("the command of --exec could not be run: %w", err))
	}
	return refusal{fmt.Errorf("the command of --exec failed: %w", err)}
}

func shellCommand(line string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		return exec.Command("cmd", "/C", line)
	}
	return exec.Command("/bin/sh", "-c", line)
}
