//go:build !linux

package cli

import "io"

// awaitReader has nothing to wait for where a pipe's writer cannot see what is unread.
func awaitReader(io.Writer) error { return nil }
