package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/testkit"
)

func TestMetrics(t *testing.T) {
	c := withTopic(t)
	scraper := client{c.world, c.internal, ""}
	var scraped string
	shows := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			testkit.Eventually(t, line, func() bool {
				scraped = string(scraper.ok("GET /metrics", "").body)
				return strings.Contains(scraped, "\n"+line+"\n")
			})
		}
	}
	const (
		consumer = east + "/groups/indexer/consumers/a"
		group    = `group="indexer",logset="default",region="east",tenant="acme"`
		records  = `route="/v1/regions/:region/logsets/:logset/topics/:topic/records"`
	)
	c.refused(api.NotFound, "no route", "GET /metrics", "")
	c.ok("POST "+east+"/topics/logs/records", "a\nb\nc\n")
	c.refused(api.NotFound, "absent", "GET "+east+"/topics/absent", "")
	lease := as[api.Registration](c.ok("PUT "+consumer, `{"topic_ids":"logs","offset_start_time":"begin","heartbeat_interval":600}`)).Lease
	shows(
		`weir_http_requests_total{method="POST",`+records+`,status="200"} 1`,
		`weir_http_requests_total{method="other",route="unmatched",status="404"} 1`,
		`weir_http_request_duration_seconds_count{method="POST",`+records+`} 1`,
		`weir_http_request_bytes_total{network="public",`+records+`} 6`,
		`weir_tenant_refusals_total{code="not_found",tenant="acme"} 1`,
		`weir_group_lag_records{`+group+`} 3`,
		`weir_group_consumers{`+group+`} 1`,
		`weir_partition_committed_offset{group="indexer",logset="default",partition="1",region="east",tenant="acme",topic="logs"} 1`,
		`weir_rebalances_total{region="east"} 1`,
		`weir_backend_up{backend="Redis",region="east"} 1`,
	)

	got := as[fetched](c.ok("POST "+consumer+"/fetch", fmt.Sprintf(`{"lease":%q}`, lease)))
	c.ok("POST "+consumer+"/commit", fmt.Sprintf(`{"cursor":%q}`, got.Cursor))
	c.ok("PUT "+consumer, `{"heartbeat_interval":0.1}`)
	c.down.Store(true)
	shows(
		`weir_group_lag_records{`+group+`} 0`,
		`weir_group_lag_seconds{`+group+`} 0`,
		`weir_group_consumers{`+group+`} 0`,
		`weir_expired_leases_total{region="east"} 1`,
		`weir_backend_up{backend="Redis",region="east"} 0`,
	)
	if strings.Contains(scraped, "weir_partition_") {
		t.Error("a partition with no lag still has series")
	}
}
