package billing

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/internal/api"
)

// WriteCSV writes an invoice's lines under a header. There is no row for the total, so a column's sum is right.
func WriteCSV(w io.Writer, invoice api.Invoice) error {
	rows := [][]string{invoiceColumns}
	for _, l := range invoice.Lines {
		rows = append(rows, invoiceRow(invoice, l))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

var invoiceColumns = []string{"tenant", "month", "region", "meter", "quantity", "unit", "unit_price", "amount", "currency"}

func invoiceRow(invoice api.Invoice, l api.InvoiceLine) []string {
	return []string{asText(invoice.Tenant), invoice.Month, asText(l.Region), l.Meter, l.Quantity, l.Unit, l.UnitPrice, l.Amount, invoice.Currency}
}

// WriteInvoicesCSV is WriteCSV for many tenants, with their ids in two more columns. A later page needs no header.
func WriteInvoicesCSV(w io.Writer, invoices []api.Invoice, header bool) error {
	var rows [][]string
	if header {
		rows = append(rows, slices.Concat(invoiceColumns, []string{"tenant_id", "external_id"}))
	}
	for _, invoice := range invoices {
		for _, l := range invoice.Lines {
			rows = append(rows, append(invoiceRow(invoice, l), invoice.TenantID, asText(invoice.ExternalID)))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// WriteUsageCSV writes rows of usage, with a column for each meter.
func WriteUsageCSV(w io.Writer, usage []api.UsageRow, header bool) error {
	var rows [][]string
	if header {
		columns := []string{"tenant", "tenant_id", "hour", "region", "logset", "topic"}
		for _, k := range kinds {
			columns = append(columns, k.name)
		}
		rows = append(rows, columns)
	}
	for _, u := range usage {
		hour := time.UnixMilli(int64(u.Hour)).UTC().Format(time.RFC3339)
		row := []string{asText(u.Tenant), u.TenantID, hour, asText(u.Region), asText(u.Logset), asText(u.Topic)}
		for _, k := range kinds {
			row = append(row, strconv.FormatInt(*k.of(&u.Meters), 10))
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// notText matches what a spreadsheet would take for a formula, a number, a truth value or a date.
var notText = regexp.MustCompile(`(?i)^([^a-z_]|(true|false)$|` +
	`(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)[-.\d]+$)`)

func asText(name string) string {
	if notText.MatchString(name) {
		return "'" + name
	}
	return name
}
