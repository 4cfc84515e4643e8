package client_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func TestBillsOfAllTenantsSpanPages(t *testing.T) {
	w := newWorld(t, 1)
	w.write(1, 10)
	for i := range 101 {
		must(w.operator.CreateTenant(w.ctx, client.TenantSettings{Name: fmt.Sprint("t", i), Labels: map[string]string{"tier": "free"}}))
	}
	equal(t, "tenants with the label", len(must(w.operator.FindTenants(w.ctx, client.TenantFilter{Label: "tier:free"}))), 101)

	month := time.Now().UTC().Format("2006-01")
	equal(t, "invoices", len(must(w.operator.AllInvoices(w.ctx, month, ""))), 102)
	equal(t, "invoices in euros", len(must(w.operator.AllInvoices(w.ctx, month, "EUR"))), 0)
	written := must(w.Account("").Usage(w.ctx, "", "")).Totals.WriteBytes
	equal(t, "whether writes were metered", written > 0, true)
	equal(t, "the bytes that all wrote", must(w.operator.AllUsage(w.ctx, "", "")).Totals.WriteBytes, written)
	for _, csv := range [][]byte{must(w.operator.AllInvoicesCSV(w.ctx, month, "")), must(w.operator.AllUsageCSV(w.ctx, "", ""))} {
		if !bytes.Contains(csv, []byte("\nacme,")) {
			t.Errorf("the CSV is %s", csv)
		}
	}

	equal(t, "a key's call for all invoices", codeOf(w.AllInvoices(w.ctx, month, "")) != "", true)
	equal(t, "the operator's own invoice", codeOf(w.operator.Account("").Invoice(w.ctx, month)), client.Forbidden)
	equal(t, "the operator's own usage", codeOf(w.operator.Account("").Usage(w.ctx, "", "")), client.Forbidden)
}
