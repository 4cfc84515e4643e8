package metrics

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

func TestTenantsLabelsAreBoundedAndIdleOnesAreDropped(t *testing.T) {
	if api.CheckName("name", otherTenants) == nil {
		t.Errorf("a tenant could be named %s", otherTenants)
	}
	var all tenantTraffic
	start := time.Unix(1e9, 0)
	for i := range maxTenants + 50 {
		all.add(TenantCall{Tenant: fmt.Sprint("t", i), Received: 2, Sent: 3, Refusal: api.RateLimited}, start)
	}
	got := all.snapshot(start)
	rest := got[otherTenants]
	if len(got) != maxTenants+1 || rest.requests != 50 || rest.received != 100 || rest.sent != 150 || rest.refusals[api.RateLimited] != 50 {
		t.Errorf("there are %d labels, and the rest have %+v", len(got), rest)
	}

	all.add(TenantCall{Tenant: "t0"}, start.Add(tenantIdle/2))
	all.add(TenantCall{Tenant: "new"}, start.Add(tenantIdle))
	got = all.snapshot(start.Add(tenantIdle))
	if len(got) != 2 || got["t0"].requests != 2 || len(got["t0"].refusals) != 1 || got["new"].requests != 1 {
		t.Errorf("once the others are idle, the counts are %+v", got)
	}
}
