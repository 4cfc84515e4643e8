package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/weir/weir/client"
)

// enoughForAnSDK is the rate past which an SDK need not keep up with half of a bare loop's.
const enoughForAnSDK = 300_000

// sdksScenario runs the readers in bench/sdk, with the tools of make sdk-tools.
func sdksScenario(ctx context.Context, weirBinary, _, dir string, load *workload) (rows []row, err error) {
	python := os.Getenv("WEIR_TEST_PYTHON")
	for _, tool := range []string{python, "sdk/typescript/dist"} {
		if _, err := os.Stat(tool); err != nil {
			fmt.Fprintln(os.Stderr, "Skipping the Python and TypeScript SDKs; run make sdk-tools, and then make bench")
			return nil, nil //nolint:nilerr // As with the other programs that may be missing.
		}
	}
	readers := []struct {
		language string
		command  []string
	}{
		{"Python", []string{"env", "PYTHONPATH=sdk/python/src", python, "bench/sdk/read.py"}},
		{"TypeScript", []string{"node", "bench/sdk/read.mjs"}},
	}
	err = withWorkload(ctx, weirBinary, dir, load, func(ctx context.Context, w *weir, _ *client.Client) error {
		for _, reader := range readers {
			sdk, bare, err := ratesInTurns(load,
				func() (time.Duration, error) { return w.timeReader(ctx, dir, append(reader.command, "sdk")) },
				func() (time.Duration, error) { return w.timeReader(ctx, dir, append(reader.command, "bare")) })
			if err != nil {
				return fmt.Errorf("%s: %w", reader.language, err)
			}
			rows = append(rows, rateRow("the "+reader.language+" SDK, against a bare loop", sdk, bare, min(0.5, enoughForAnSDK/bare)))
		}
		return nil
	})
	return rows, err
}

// timeReader gives a reader a new group, all of whose records it must count.
func (w *weir) timeReader(ctx context.Context, dir string, command []string) (time.Duration, error) {
	cfg := w.sdkGroup()
	cfg.OffsetEndTime, cfg.MaxFetchLogGroupSize = client.At(time.Now().Add(time.Millisecond)), 0 // The last write may have this millisecond.
	settings, err := json.Marshal(cfg)
	if err != nil {
		return 0, err
	}
	file := filepath.Join(dir, "consumer.json")
	if err := os.WriteFile(file, settings, 0o600); err != nil {
		return 0, err
	}
	reader := exec.CommandContext(ctx, command[0], append(command[1:], file)...)
	reader.Stderr = os.Stderr
	out, err := reader.Output()
	if err != nil {
		return 0, err
	}
	var count int
	var seconds float64
	if _, err := fmt.Sscan(string(out), &count, &seconds); err != nil || count != w.load.want.count {
		return 0, fmt.Errorf("the reader printed %q, and there are %d records", out, w.load.want.count)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}
