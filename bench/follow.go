package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/client"
)

const (
	followedFiles = 1000
	idleSpan      = 10 * time.Second
)

// followScenario runs `weir write --follow --state` on one large file, and on many small ones.
func followScenario(ctx context.Context, weirBinary, _, dir string, load *workload) (rows []row, err error) {
	err = withWorkload(ctx, weirBinary, filepath.Join(dir, "data"), load, func(ctx context.Context, w *weir, c *client.Client) error {
		s := &shipping{binary: weirBinary, dir: dir, server: w, client: c}
		if err := s.writeFiles(); err != nil {
			return err
		}
		busy := filepath.Join(dir, "busy.ndjson")
		r, err := compare("following one busy file, against a plain weir write", load, 0.5,
			func() (time.Duration, error) { return s.ship(ctx, busy, true, nil) },
			func() (time.Duration, error) { return s.ship(ctx, busy, false, nil) })
		if err != nil {
			return err
		}
		rows = append(rows, r)
		_, err = s.ship(ctx, filepath.Join(dir, "many-*.log"), true, func(pid int) error {
			costs, err := idleCosts(pid)
			rows = append(rows, costs...)
			return err
		})
		return err
	})
	return rows, err
}

// shipping runs the command line against a server.
type shipping struct {
	binary, dir string
	server      *weir
	client      *client.Client
	runs        int
}

// writeFiles writes the workload twice: as one file, and dealt out to many.
func (s *shipping) writeFiles() error {
	var whole []byte
	for _, r := range s.server.load.requests {
		whole = append(whole, r.lines...)
	}
	parts, n := make([][]byte, followedFiles), 0
	for line := range bytes.Lines(whole) {
		parts[n%followedFiles] = append(parts[n%followedFiles], line...)
		n++
	}
	for i, part := range parts {
		if err := os.WriteFile(filepath.Join(s.dir, fmt.Sprintf("many-%d.log", i)), part, 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(s.dir, "busy.ndjson"), whole, 0o600)
}

// ship times the writing of files to a new topic, which must then hold the workload. Any inspect sees the process at that point.
func (s *shipping) ship(ctx context.Context, path string, follow bool, inspect func(pid int) error) (took time.Duration, err error) {
	s.runs++
	topic := fmt.Sprint("shipped-", s.runs)
	if _, err := s.client.CreateTopic(ctx, client.TopicSettings{Name: topic, Partitions: new(partitions)}); err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, s.binary, "write", topic, path)
	if follow {
		cmd.Args = append(cmd.Args, "--follow", "--state", filepath.Join(s.dir, topic))
	}
	cmd.Env = []string{"WEIR_ENDPOINT=" + s.server.endpoints[0], "WEIR_KEY=" + s.server.token, "HOME=" + s.dir}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer func() {
		if follow {
			err = errors.Join(err, cmd.Process.Signal(os.Interrupt))
		}
		err = errors.Join(err, cmd.Wait())
	}()
	if err := s.awaitWorkload(ctx, topic); err != nil {
		return 0, err
	}
	took = time.Since(start)
	if _, err := timeSearch(ctx, s.client, topic, client.SearchRequest{}, s.server.load.want); err != nil {
		return 0, fmt.Errorf("read the files' records back: %w", err)
	}
	if inspect != nil {
		err = inspect(cmd.Process.Pid)
	}
	return took, err
}

func (s *shipping) awaitWorkload(ctx context.Context, name string) error {
	for ; ; time.Sleep(10 * time.Millisecond) {
		topic, err := s.client.Topic(ctx, name)
		if err != nil {
			return err
		}
		stored := 0
		for _, p := range topic.Partitions {
			stored += int(p.End - p.Start)
		}
		if stored >= s.server.load.want.count {
			return nil
		}
	}
}

// idleCosts watches a follower that has nothing left to send.
func idleCosts(pid int) ([]row, error) {
	before, err := processorTime(pid)
	if err != nil {
		return nil, err
	}
	time.Sleep(idleSpan)
	after, err := processorTime(pid)
	if err != nil {
		return nil, err
	}
	peak, err := memoryOf(pid, "VmHWM")
	if err != nil {
		return nil, err
	}
	megabytes, percent := float64(peak)/1e6, 100*(after-before).Seconds()/idleSpan.Seconds()
	return []row{
		{measure: "peak memory in shipping 1,000 files", weir: fmt.Sprintf("%.0f MB", megabytes), target: "under 150 MB", met: megabytes < 150},
		{measure: "idling over 1,000 files", weir: fmt.Sprintf("%.1f%% of a core", percent), target: "under 2%", met: percent < 2},
	}, nil
}

// processorTime is a process's user and system time, which Linux counts in hundredths of a second.
func processorTime(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, fmt.Errorf("measuring processor time needs Linux: %w", err)
	}
	afterName := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	user, userErr := strconv.Atoi(afterName[11])
	system, systemErr := strconv.Atoi(afterName[12])
	return time.Duration(user+system) * 10 * time.Millisecond, errors.Join(userErr, systemErr)
}
