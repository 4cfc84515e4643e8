package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cli/source"
)

func topicDelete(open opener) *cobra.Command {
	cmd := leaf("delete TOPIC", "Delete a topic and its records; at a terminal, ask first if it has any", "weir topic delete logs")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	remove := func(c *client.Client, ctx context.Context, name string, force bool) error {
		// A question that nobody can see or answer would hang a script.
		if force || *yes || !isTerminal(cmd.InOrStdin()) || !isTerminal(cmd.ErrOrStderr()) {
			return c.DeleteTopic(ctx, name, force)
		}
		topic, err := c.Topic(ctx, name)
		if err != nil {
			return err
		}
		if err := confirmDeletion(cmd, topic); err != nil {
			return err
		}
		// Another topic may have taken the name while the question stood.
		return c.DeleteTopic(ctx, topic.ID, false)
	}
	return deleting(cmd, open, "delete it even if groups subscribe to it, and do not ask", remove)
}

func confirmDeletion(cmd *cobra.Command, topic client.Topic) error {
	var records int64
	for _, p := range topic.Partitions {
		records += int64(p.End - p.Start)
	}
	if records == 0 {
		return nil
	}
	cmd.PrintErrf("Delete topic %s and its %s for good? [y/N] ", safe(topic.Name), recordCount(records))
	answer, err := bufio.NewReader(source.Until(cmd.Context(), cmd.InOrStdin())).ReadString('\n')
	switch {
	case cmd.Context().Err() != nil:
		return cmd.Context().Err()
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("read the answer: %w", err)
	case !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))):
		return fmt.Errorf("topic %s was not deleted", topic.Name)
	}
	return nil
}
