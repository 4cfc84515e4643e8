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
	fromText := cmd.Flags().String("from", "", "start at this `time`, such as 7d or a date in UTC; this month by default")
	toText := cmd.Flags().String("to", "", "stop at this `time`")
	return showing(cmd, a.open, func(ctx context.Context, c *client.Client, _ []string) (none api.Usage, _ error) {
		now := time.Now().UTC()
		from, err := api.ParseMoment("--from", *fromText, now)
		if err != nil {
			return none, err
		}
		to, err := api.ParseMoment("--to", *toText, now)
		if err != nil {
			return none, err
		}
		return c.Account(a.tenant).Usage(ctx, from, to)
	}, drawUsage)
}

func drawUsage(s *textOutput, usage api.Usage) {
	byTopic := map[[3]string]api.Meters{}
	for _, row := range usage.Rows {
		place := [3]string{row.Region, row.Logset, row.Topic}
		sum := byTopic[place]
		sum.WriteBytes += row.WriteBytes
		sum.ReadBytesPublic += row.ReadBytesPublic
		sum.ReadBytesInternal += row.ReadBytesInternal
		sum.Requests += row.Requests
		sum.StorageByteHours += row.StorageByteHours
		sum.PartitionHours += row.PartitionHours
		byTopic[place] = sum
	}
	line := func(place [3]string, m api.Meters) {
		s.row(place[0], place[1], place[2], sizeText(m.WriteBytes), sizeText(m.ReadBytesPublic), sizeText(m.ReadBytesInternal),
			m.Requests, sizeText(m.StorageByteHours), m.PartitionHours)
	}
	s.table("REGION", "LOGSET", "TOPIC", "WRITTEN", "READ-PUBLIC", "READ-INTERNAL", "REQUESTS", "STORAGE-HOURS", "PARTITION-HOURS")
	for _, place := range slices.SortedFunc(maps.Keys(byTopic), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		line(place, byTopic[place])
	}
	line([3]string{"total"}, usage.Totals)
	s.note("From %s to %s.", cellText(usage.From), cellText(usage.To))
}

func invoiceCommand() *cobra.Command {
	var a account
	cmd := leaf("invoice [MONTH]", "Show the invoice for a month, or for this one so far", "weir invoice\nweir invoice 2026-01 --csv > invoice.csv")
	a.addFlags(cmd)
	asCSV := cmd.Flags().Bool("csv", false, "print CSV, for a spreadsheet")
	showing(cmd, a.open, func(ctx context.Context, c *client.Client, args []string) (api.Invoice, error) {
		month := append(args, time.Now().UTC().Format("2006-01"))[0]
		return c.Account(a.tenant).Invoice(ctx, month)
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
