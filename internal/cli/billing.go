package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/billing"
	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
)

func usageCommand() *cobra.Command {
	var a account
	cmd := leaf("usage", "Show what each topic has used; --json has it by the hour", "weir usage\nweir usage --from 7d --tenant acme --json")
	a.addFlags(cmd)
	var hours usageSpan
	hours.addFlags(cmd)
	return showing(cmd, a.open, func(ctx context.Context, c *client.Client, _ []string) (api.Usage, error) {
		return hours.ask(ctx, c.Account(a.tenant).Usage)
	}, func(s *textOutput, usage api.Usage) {
		drawUsageBy(s, usage, [3]string{"REGION", "LOGSET", "TOPIC"}, func(r api.UsageRow) [3]string { return [3]string{r.Region, r.Logset, r.Topic} })
	})
}

// usageSpan holds the flags that say which hours' usage is wanted.
type usageSpan struct{ from, to string }

func (u *usageSpan) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&u.from, "from", "", "start at this `time`, such as 7d or a date in UTC; this month by default")
	cmd.Flags().StringVar(&u.to, "to", "", "stop at this `time`")
}

func (u *usageSpan) ask(ctx context.Context, usage func(ctx context.Context, from, to api.Moment) (api.Usage, error)) (api.Usage, error) {
	now := time.Now().UTC()
	from, err := api.ParseMoment("--from", u.from, now)
	if err != nil {
		return api.Usage{}, err
	}
	to, err := api.ParseMoment("--to", u.to, now)
	if err != nil {
		return api.Usage{}, err
	}
	return usage(ctx, from, to)
}

// drawUsageBy adds up the rows that have the same place. heads name a place's columns.
func drawUsageBy(s *textOutput, usage api.Usage, heads [3]string, placeOf func(api.UsageRow) [3]string) {
	byPlace := map[[3]string]api.Meters{}
	for _, row := range usage.Rows {
		sum := byPlace[placeOf(row)]
		api.AddMeters(&sum, row.Meters)
		byPlace[placeOf(row)] = sum
	}
	line := func(place [3]string, m api.Meters) {
		s.row(place[0], place[1], place[2], sizeText(m.WriteBytes), sizeText(m.ReadBytesPublic), sizeText(m.ReadBytesInternal),
			m.Requests, sizeText(m.StorageByteHours), m.PartitionHours)
	}
	s.table(heads[0], heads[1], heads[2], "WRITTEN", "READ-PUBLIC", "READ-INTERNAL", "REQUESTS", "STORAGE-HOURS", "PARTITION-HOURS")
	for _, place := range slices.SortedFunc(maps.Keys(byPlace), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		line(place, byPlace[place])
	}
	line([3]string{"total"}, usage.Totals)
	s.note("From %s to %s.", cellText(usage.From), cellText(usage.To))
}

func invoiceCommand() *cobra.Command {
	var a account
	cmd := leaf("invoice [MONTH]", "Show the invoice for a month, or for this one so far", "weir invoice\nweir invoice 2026-01 --csv > invoice.csv")
	a.addFlags(cmd)
	asCSV := cmd.Flags().Bool("csv", false, "print CSV, for a spreadsheet")
	currency := cmd.Flags().String("currency", "", "the `code` of the invoice's currency, for a month with charges in two")
	showing(cmd, a.open, func(ctx context.Context, c *client.Client, args []string) (api.Invoice, error) {
		return c.Account(a.tenant).InvoiceIn(ctx, monthOf(args), *currency)
	}, func(s *textOutput, invoice api.Invoice) {
		if *asCSV {
			_ = billing.WriteCSV(&s.cells, invoice) // Writes to memory do not fail.
			return
		}
		s.table("REGION", "METER", "QUANTITY", "UNIT", "PRICE", "AMOUNT")
		for _, l := range invoice.Lines {
			s.row(l.Region, l.Meter, l.Quantity, l.Unit, l.UnitPrice, l.Amount)
		}
		s.row("total", "", "", "", "", invoice.Total+" "+invoice.Currency)
		s.note("Tenant %s, month %s.", invoice.Tenant, invoice.Month)
	})
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

// monthOf returns a command's argument, or else this month.
func monthOf(args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	return time.Now().UTC().Format("2006-01")
}
