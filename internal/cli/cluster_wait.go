package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

const (
	defaultClusterWait = 30 * time.Minute
	// A status asks every node about every stream, so the pauses between calls grow.
	firstClusterPause   = 50 * time.Millisecond
	longestClusterPause = time.Second
)

// clusterWait is the flags --wait and --timeout.
type clusterWait struct {
	wanted  bool
	timeout *api.Seconds // nil unless given
}

func (w *clusterWait) addFlags(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&w.wanted, "wait", false, usage)
	setting(cmd, &w.timeout, parseSeconds, "timeout", "give up waiting after this `duration`; 30m by default, and 0 for never")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if w.timeout != nil && !w.wanted {
			return errors.New("--timeout needs --wait")
		}
		return nil
	}
}

// until asks for the status until pending finds nothing in it, and says on standard error what it is waiting for.
// It outlasts a gateway that is starting or cut off, which is usual while nodes change.
func (w *clusterWait) until(cmd *cobra.Command, c *client.Client, pending func(client.Cluster) []string) (client.Cluster, error) {
	ctx, limit := cmd.Context(), defaultClusterWait
	if w.timeout != nil {
		limit = w.timeout.Duration()
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	var obstacle error = api.Errorf(api.Unavailable, "the gateway has not answered")
	said := ""
	for pause := firstClusterPause; ctx.Err() == nil; pause = min(2*pause, longestClusterPause) {
		status, err := c.Cluster(ctx)
		refusal, refused := errors.AsType[*client.Error](err)
		switch {
		case err == nil:
			reasons := pending(status)
			if len(reasons) == 0 {
				return status, nil
			}
			obstacle = errors.New(strings.Join(reasons, "; "))
		case refused && refusal.Retryable:
			obstacle = refusal
		case ctx.Err() != nil:
			continue // The call was cut short, and says nothing new.
		default:
			return client.Cluster{}, err
		}
		if obstacle.Error() != said {
			said = obstacle.Error()
			cmd.PrintErrln("Waiting:", safe(said))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	if err := cmd.Context().Err(); err != nil {
		return client.Cluster{}, err
	}
	return client.Cluster{}, fmt.Errorf("gave up waiting after %s: %w", durationText(limit), obstacle)
}
