package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func repairCommand() *cobra.Command {
	cmd := leaf("repair", "Show stored data that has no good copy, and give it up if told to", "weir repair\nweir repair --accept-loss")
	cmd.Long = "Check what the deployment stores, and list what has no good copy. That changes nothing, and exits 1 if there is any.\n" +
		"With --accept-loss the listed data is given up for good: the calls that needed it work again, and readers get a gap."
	var link operatorLink
	link.addFlags(cmd)
	var request client.RepairRequest
	cmd.Flags().BoolVar(&request.AcceptLoss, "accept-loss", false, "give up what is lost; this cannot be undone")
	cmd.Flags().BoolVar(&request.ReadAll, "read-all", false, "read every segment, however long that takes, and not just for 20 seconds")
	var report client.Repair
	showing(cmd, link.open, func(ctx context.Context, c *client.Client, _ []string) (_ client.Repair, err error) {
		report, err = c.Repair(ctx, request)
		return report, err
	}, drawRepair)
	show := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := show(cmd, args)
		if err == nil && len(report.Losses) > 0 && !report.Accepted {
			return errors.New("data is lost; restore it from a backup or the bucket, or give it up with weir repair --accept-loss")
		}
		return err
	}
	return cmd
}

func drawRepair(s *textOutput, report client.Repair) {
	var ranges []client.Loss
	for _, loss := range report.Losses {
		if loss.Tenant != "" {
			ranges = append(ranges, loss)
		} else if loss.Region != "" {
			s.note("Region %s: %s.", loss.Region, loss.Description)
		} else {
			s.note("Control store: %s.", loss.Description)
		}
	}
	if len(ranges) > 0 {
		s.table("REGION", "TENANT", "LOGSET", "TOPIC", "PARTITION", "OFFSETS", "LOST")
	}
	for _, loss := range ranges {
		var partition, offsets string
		if loss.Partition != 0 {
			partition, offsets = fmt.Sprint(loss.Partition), fmt.Sprintf("%d-%d", loss.From, loss.To-1)
		}
		s.row(loss.Region, loss.Tenant, loss.Logset, loss.Topic, partition, offsets, loss.Description)
	}
	switch {
	case len(report.Losses) == 0:
		s.note("No loss was found.")
	case report.Accepted:
		s.note("The loss has been accepted. Readers get a gap with the reason \"damaged\".")
	}
	if report.UncheckedBytes > 0 {
		s.note("%s of segments were read, and %s only found to exist; --read-all reads those too.",
			sizeText(report.CheckedBytes), sizeText(report.UncheckedBytes))
	}
}
