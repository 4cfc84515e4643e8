package client_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/testkit"
)

func TestTenantCalls(t *testing.T) {
	w := newWorld(t, 1)
	equal(t, "tenants", len(must(w.operator.Tenants(w.ctx))), 1)
	must(w.operator.ChangeTenant(w.ctx, "acme", client.TenantSettings{Status: client.TenantStatusSuspended}))
	equal(t, "the status", must(w.operator.Tenant(w.ctx, "acme")).Status, client.TenantStatusSuspended)
	equal(t, "its calls", codeOf(w.Topics(w.ctx)), client.TenantSuspended)
	check(t, w.operator.DeleteTenant(w.ctx, "acme", true))
	equal(t, "afterwards", codeOf(w.operator.Tenant(w.ctx, "acme")), client.NotFound)
}

func TestAccountCalls(t *testing.T) {
	w := newWorld(t, 1)
	for _, account := range []client.Account{w.Account(""), w.operator.Account("acme")} {
		key, cfg := must(account.CreateKey(w.ctx, client.KeySettings{Scopes: []client.Scope{client.ScopeWrite}})), w.cfg
		cfg.Key = client.Key{ID: key.ID, Secret: key.Secret}.Token()
		writer := connect(t, cfg)
		w.writeWith(writer, "logs", client.ProducerConfig{}, 10)
		equal(t, "keys", len(must(account.Keys(w.ctx))), 2)
		check(t, account.RevokeKey(w.ctx, key.ID))
		equal(t, "a revoked key's call", codeOf(writer.Topics(w.ctx)), client.Unauthenticated)
		testkit.Eventually(t, "the audit trail", func() bool { return must(account.Audit(w.ctx, 0))[0].Action == "DELETE" })
		equal(t, "the latest events", len(must(account.Audit(w.ctx, 2))), 2)

		usage := must(account.Usage(w.ctx, client.At(time.Now().Add(-2*time.Hour)), client.At(time.Now().Add(time.Hour))))
		equal(t, "whether writes were metered", usage.Totals.WriteBytes > 0, true)
		month := time.UnixMilli(int64(usage.Rows[0].Hour)).UTC().Format("2006-01")
		equal(t, "the invoice's tenant", must(account.Invoice(w.ctx, month)).Tenant, "acme")
		if csv := must(account.InvoiceCSV(w.ctx, month)); !bytes.Contains(csv, []byte(",write_bytes,")) {
			t.Errorf("the CSV is %s", csv)
		}
	}
}

func TestProducerAndConsumerRideOutARateQuota(t *testing.T) {
	w := newWorld(t, 1)
	must(w.operator.ChangeTenant(w.ctx, "acme", client.TenantSettings{Quotas: &client.Quotas{RequestsPerSecond: 10}}))
	w.write(1, 1500)
	var y tally
	cfg := w.settings("a")
	cfg.OffsetEndTime = client.At(time.Now().Add(time.Millisecond))
	check(t, client.Consume(w.ctx, cfg, y.handle))
	w.onceEach(&y)
}
