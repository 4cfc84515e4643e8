// Package e2e tests the real weir binary from outside, as its users meet it: flags, signals and HTTP.
//
// The files named harness_* start processes and make calls; the rest are tests. The harness spells out the wire
// format itself, so that a renamed field in the product fails here. Most tests share one server, each as a tenant of
// its own; a test that signals a process or sets its flags starts its own. With -race the binary is built with the
// race detector too, and a race in it fails the run.
//
// WEIR_E2E_RECORDS names a file of JSON lines to use in place of generated records in the crash test.
package e2e
