package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
)

const (
	keyedRequests = 1500
	// unflushedRequests all fit in a journal's largest window.
	unflushedRequests = 200
	narrowTopic       = 4
	wideTopic         = 1024
)

// keyedCost is what a record, or for the CPU a request, costs in a topic of some width.
type keyedCost struct {
	cpu, inJournal, inSegments float64
	// inFolder has also the merged segments whose room NATS has yet to free.
	inFolder float64
}

func keyedScenario(ctx context.Context, weirBinary, _, dir string, w *workload) ([]row, error) {
	bodies, err := keyedBodies(w)
	if err != nil {
		return nil, err
	}
	narrow, err := measureKeyed(ctx, weirBinary, dir, bodies, narrowTopic)
	if err != nil {
		return nil, err
	}
	wide, err := measureKeyed(ctx, weirBinary, dir, bodies, wideTopic)
	if err != nil {
		return nil, err
	}
	compare := func(what, unit string, wide, narrow, bound float64) row {
		measure := fmt.Sprintf("%d keyed records to %d partitions, against %d: %s", perRequest, wideTopic, narrowTopic, what)
		return atMost(measure, fmt.Sprintf("%.1f against %.1f %s", wide, narrow, unit), wide/narrow, bound)
	}
	return []row{
		compare("CPU, with flushes", "ms", wide.cpu*1000, narrow.cpu*1000, 3),
		compare("disk in the journal", "bytes a record", wide.inJournal, narrow.inJournal, 2),
		compare("disk in segments", "bytes a record", wide.inSegments, narrow.inSegments, 1.5),
		{
			measure: "the same, with the room that NATS has yet to free",
			weir:    fmt.Sprintf("%.1f against %.1f bytes a record", wide.inFolder, narrow.inFolder),
		},
	}, nil
}

// keyedBodies gives each record one of 100,000 keys. Segments pack several requests together, so none is soon repeated.
func keyedBodies(w *workload) ([][]byte, error) {
	random := rand.New(rand.NewPCG(1, 1))
	bodies := make([][]byte, distinctRequests)
	for i := range bodies {
		records := w.requests[i%len(w.requests)].records
		for n := range perRequest {
			fields, isObject := bytes.CutPrefix(records[n%len(records)], []byte(`{"`))
			if !isObject {
				return nil, errors.New("the records must be JSON objects, to be given keys")
			}
			bodies[i] = fmt.Appendf(bodies[i], "{\"k\":\"%d\",\"%s\n", random.IntN(100_000), fields)
		}
	}
	return bodies, nil
}

func measureKeyed(ctx context.Context, binary, dir string, bodies [][]byte, partitions int) (cost keyedCost, err error) {
	// fill returns the seconds of CPU for a request, and the bytes of disk for a record.
	fill := func(d *deployment, requests int, flushed bool) (cpu, disk float64, err error) {
		if err := d.createTopic(ctx, "keyed", partitions); err != nil {
			return 0, 0, err
		}
		cpuBefore, cpuErr := d.cpu()
		diskBefore, diskErr := folderSize(d.data)
		if err := errors.Join(cpuErr, diskErr); err != nil {
			return 0, 0, err
		}
		err = eachOf(ctx, requests, func(ctx context.Context, i int) error {
			_, err := d.writeKeyed(ctx, "keyed", bodies[i%len(bodies)], perRequest)
			return err
		})
		if err == nil && flushed {
			err = d.settle(ctx)
		}
		cpuAfter, cpuErr := d.cpu()
		diskAfter, diskErr := folderSize(d.data)
		cpu, disk = (cpuAfter-cpuBefore)/float64(requests), float64(diskAfter-diskBefore)/float64(requests*perRequest)
		return cpu, disk, errors.Join(err, cpuErr, diskErr)
	}
	err = withDeployment(ctx, binary, dir, func(d *deployment) (err error) {
		_, cost.inJournal, err = fill(d, scaled(unflushedRequests, 1), false)
		return err
	}, "--flush-after=1h", fmt.Sprint("--segment-bytes=", 256<<20))
	if err != nil {
		return cost, err
	}
	err = withDeployment(ctx, binary, dir, func(d *deployment) (err error) {
		requests := scaled(keyedRequests, 1)
		cost.cpu, cost.inFolder, err = fill(d, requests, true)
		if err != nil {
			return err
		}
		m, err := d.metrics(ctx)
		cost.inSegments = m["weir_journal_segment_bytes"] / float64(requests*perRequest)
		return err
	})
	return cost, err
}
