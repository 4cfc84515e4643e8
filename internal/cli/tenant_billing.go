package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func tenantInvoices(open opener) *cobra.Command {
	cmd := leaf("invoices [MONTH]", "Show every tenant's invoices for a month, deleted tenants' too",
		"weir tenant invoices\nweir tenant invoices 2026-01 --csv > invoices.csv")
	asCSV := cmd.Flags().Bool("csv", false, "print the invoices' lines as CSV")
	currency := cmd.Flags().String("currency", "", "only the invoices in the currency of this `code`")
	showing(cmd, open, func(ctx context.Context, c *client.Client, args []string) (api.InvoiceList, error) {
		all, err := c.AllInvoices(ctx, monthOf(args), *currency)
		return api.InvoiceList{Invoices: all}, err
	}, func(s *textOutput, list api.InvoiceList) {
		if *asCSV {
			_ = billing.WriteInvoicesCSV(&s.cells, list.Invoices, true) // Writes to memory do not fail.
			return
		}
		s.table("TENANT", "MONTH", "TOTAL", "CURRENCY", "DELETED", "EXTERNAL-ID")
		for _, i := range list.Invoices {
			s.row(i.Tenant, i.Month, i.Total, i.Currency, i.Deleted, i.ExternalID)
		}
	})
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

func tenantUsage(open opener) *cobra.Command {
	cmd := leaf("usage", "Show what every tenant has used, deleted ones too", "weir tenant usage\nweir tenant usage --from 7d --csv > usage.csv")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV, with a row for each topic and hour")
	var hours usageSpan
	hours.addFlags(cmd)
	showing(cmd, open, func(ctx context.Context, c *client.Client, _ []string) (api.Usage, error) {
		return hours.ask(ctx, c.AllUsage)
	}, func(s *textOutput, usage api.Usage) {
		if *asCSV {
			_ = billing.WriteUsageCSV(&s.cells, usage.Rows, true) // Writes to memory do not fail.
			return
		}
		drawUsageBy(s, usage, [3]string{"TENANT", "ID", "REGION"}, func(r api.UsageRow) [3]string { return [3]string{r.Tenant, r.TenantID, r.Region} })
	})
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}
