package main

import "context"

// A scenario starts the servers that it needs, keeps their data under dir, and gives rows of the report.
type scenario struct {
	name string
	run  func(ctx context.Context, weirBinary, natsBinary, dir string, w *workload) ([]row, error)
}

// row is a line of the report. One without a target is neither met nor missed.
type row struct {
	measure, weir, peer, target string
	met                         bool
}
