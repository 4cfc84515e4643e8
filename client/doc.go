// Package client is the Go SDK for Weir.
//
// [Consume] runs a consumer, given its settings and a function. [Process] runs one whose function returns messages,
// which are stored exactly once. A [Client] makes a [Producer], and has a method for each other call of the API.
// Failures that come from the service are of type [*Error].
package client

//go:generate go test ../internal/api -run TestSDKDocumentsItsTypes -update
