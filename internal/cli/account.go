package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func accountCommand() *cobra.Command {
	var conn connection
	cmd := leaf("account", "Show your tenant's plan, status, quotas and spend", "weir account\nweir account --json")
	conn.addFlags(cmd)
	return showing(cmd, conn.open, func(ctx context.Context, c *client.Client, _ []string) (api.AccountSummary, error) {
		return c.OwnAccount(ctx)
	}, drawAccount)
}

func drawAccount(s *textOutput, a api.AccountSummary) {
	s.field("Tenant", a.Name)
	s.field("Status", a.Status)
	s.field("Plan", a.Plan)
	s.field("Spend in "+a.Month, a.Spend+" "+a.Currency)
	drawSpendLimit(s, a.SpendLimit, a.OverSpendLimit)
	s.table("REGION", "QUOTA", "USED", "LIMIT")
	for _, region := range slices.Sorted(maps.Keys(a.Used)) {
		held := a.Used[region]
		used := map[string]int64{
			"storage_bytes": held.StorageBytes, "partitions": held.Partitions, "groups": held.Groups, "logsets": held.Logsets,
			"topics": held.Topics, "producers": held.Producers, "streams": held.Streams,
		}
		for _, name := range quotaNames() {
			usedText, limitText := "", "none"
			if amount, counted := used[name]; counted {
				usedText = quotaText(name, amount)
			}
			if limit := *quotaFields(&a.Quotas)[name]; limit != 0 {
				limitText = quotaText(name, limit)
			}
			s.row(region, name, usedText, limitText)
		}
	}
}

func drawSpendLimit(s *textOutput, limit string, passed bool) {
	if passed {
		limit += " (passed: writes and creations are refused)"
	}
	s.field("Spend limit", limit)
}
