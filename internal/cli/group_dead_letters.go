package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

// deadLetterFlags are nil unless they are given.
type deadLetterFlags struct {
	topic         *string
	maxDeliveries *int
}

func (f *deadLetterFlags) addFlags(cmd *cobra.Command) {
	setting(cmd, &f.topic, func(text string) (string, error) { return text, nil }, "dead-letter-topic",
		"`name` of the topic for records that cannot be handled; '' for none")
	setting(cmd, &f.maxDeliveries, parseCount, "max-deliveries", "dead-letter a record once it has crashed `N` consumers on its own; 0 for never")
}

func (f *deadLetterFlags) given() bool { return f.topic != nil || f.maxDeliveries != nil }

// over lays the flags over a group's setting, which the API replaces whole. It returns nil if there is nothing to set.
func (f *deadLetterFlags) over(current *api.DeadLetter) (*api.DeadLetter, error) {
	if !f.given() {
		return nil, nil
	}
	var setting api.DeadLetter
	override(&setting, current)
	override(&setting.Topic, f.topic)
	if setting.Topic == "" {
		setting.MaxDeliveries = 0
	}
	override(&setting.MaxDeliveries, f.maxDeliveries)
	if setting.Topic == "" && setting.MaxDeliveries > 0 {
		return nil, usagef("--max-deliveries needs a --dead-letter-topic")
	}
	return &setting, nil
}

func groupRedrive(open opener) *cobra.Command {
	cmd := leaf("redrive GROUP", "Write a group's dead letters back to their topics", "weir group redrive indexer")
	force := cmd.Flags().Bool("force", false, "pass over the dead letters of topics that the group no longer reads")
	return showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.RedriveReply, error) {
		return c.RedriveGroup(ctx, args[0], *force)
	}, func(s *textOutput, reply api.RedriveReply) {
		s.field("Redriven", reply.Redriven)
		s.field("Skipped", reply.Skipped)
		for _, gap := range reply.Gaps {
			s.note("In the dead-letter topic, %s.", describeGap(gap))
		}
	})
}
