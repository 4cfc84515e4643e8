package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/client"
)

// The exit statuses, which docs/cli.md promises to scripts.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitDenied      = 3
	exitNotFound    = 4
	exitConflict    = 5
	exitUnavailable = 6
	exitInterrupted = 130
)

// usageError is a mistake in the command as it was typed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func exitStatus(err error) int {
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	if errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	switch client.CodeOf(err) {
	case client.InvalidArgument, client.InvalidQuery:
		return exitUsage
	case client.Unauthenticated, client.Forbidden, client.NetworkDenied, client.TenantSuspended, client.TenantReadOnly, client.QuotaExceeded:
		return exitDenied
	case client.NotFound:
		return exitNotFound
	case client.AlreadyExists, client.Conflict, client.ConsumerReplaced, client.PartitionTaken:
		return exitConflict
	case client.Unavailable, client.RateLimited:
		return exitUnavailable
	default:
		return exitFailed
	}
}

// explain words an error for someone who typed a command, not a request.
func explain(err error) string {
	text := strings.NewReplacer("pass force=true", "add --force", "pass force to", "add --force to",
		context.Canceled.Error(), "interrupted").Replace(err.Error())
	if e, ok := errors.AsType[*client.Error](err); ok && e.Code == client.Internal && e.RequestID != "" {
		text += " (request " + e.RequestID + ")"
	}
	return text
}
