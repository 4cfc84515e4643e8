package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testkit"
)

// section is the server's settings, as a YAML mapping.
func (n *outsideNATS) section(more ...string) string {
	for pair := range slices.Chunk(n.args, 2) {
		if key := strings.TrimPrefix(pair[0], "--"); strings.HasPrefix(key, "nats") {
			more = append(more, fmt.Sprintf("%s: %q", key, pair[1]))
		}
	}
	return "{" + strings.Join(more, ", ") + "}"
}

func deploy(t *testing.T, config string) *process {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weir.yaml")
	must(t, os.WriteFile(path, []byte(config), 0o600))
	p := newProcess(t, "--config", path)
	p.env = slices.Clone(clusterSecrets)
	p.start()
	return p
}

// deployRegion starts one of two deployments that share a control store. Requests cost 1 each in west, and 2 in east.
func deployRegion(t *testing.T, control *outsideNATS, region, other string) *process {
	t.Helper()
	return deploy(t, fmt.Sprintf(`
regions: [%s]
flush-after: 10ms
other-regions:
  %[2]s: {public-endpoint: "https://%[2]s.test", internal-endpoint: "http://%[2]s.internal.test"}
control: %s
plans:
  default:
    prices: {requests: 1000000, partition_hours: 0}
    region-prices: {east: {requests: 2000000}}
`, region, other, control.section()))
}

// at is c in a region's default logset, through one gateway.
func (c client) at(region string, gateway *process) *client {
	c.gateways = []*process{gateway}
	return c.in("/v1/regions/" + region + "/logsets/default")
}

// folderHolds reports whether any file in a folder has the text in its path or its content.
func folderHolds(t *testing.T, dir, text string) (found bool) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // A folder has no content, and a file may have just been removed.
		found = found || strings.Contains(path, text) || bytes.Contains(data, []byte(text))
		return nil
	}))
	return found
}

// holdsRecords reports whether a gateway's segments have live records.
func holdsRecords(t *testing.T, p *process) bool {
	t.Helper()
	return sumOfSamples(t, p, "weir_journal_live_bytes{") > 0
}

func requestsBilled(c *client) int {
	c.t.Helper()
	r := c.call("GET", fmt.Sprint("/v1/usage?from=", time.Now().Add(-2*time.Hour).Unix()), nil)
	if r.status == 503 {
		return -1
	}
	return decode[struct{ Totals struct{ Requests int } }](r, 200).Totals.Requests
}

func TestTwoDeploymentsShareTenantsAndInvoices(t *testing.T) {
	t.Parallel()
	control := newOutsideNATS(t, "20MB")
	west, east := deployRegion(t, control, "west", "east"), deployRegion(t, control, "east", "west")
	months := []string{time.Now().UTC().Format("2006-01")}
	c := onboard(t, west)
	inWest, inEast := c.at("west", west), c.at("east", east)
	inWest.createTopic("logs", 1)
	inEast.createTopic("logs", 1)
	// These do not compress, so they can be looked for on disk.
	const westRecord, eastRecord = `"Kq7Zw1xRb9"`, `"Jm4Ye8vTc2"`
	inWest.writeTo(1, []string{westRecord})
	inEast.writeTo(1, []string{eastRecord})

	misdirected := c.at("east", west)
	for _, want := range []string{"https://east.test", "http://east.internal.test"} {
		r := misdirected.call("POST", "topics/logs/records", eastRecord, ndjson)
		r.refused(421, "wrong_region")
		equal(t, "endpoint", decode[struct{ Error struct{ Endpoint string } }](r, 421).Error.Endpoint, want)
		misdirected.internal = true
	}

	control.stop()
	eventually(t, "the metrics show the outage", func() bool {
		return bytes.Contains(operator(t, east).call("GET", "/metrics", nil).body, []byte("\nweir_control_store_up 0\n"))
	})
	operator(t, west).call("POST", "/v1/tenants", object{"name": "late"}).refused(503, "unavailable")
	for _, in := range []*client{inWest, inEast} {
		in.call("GET", "/readyz", nil).is(200)
		in.createTopic("more", 1)
		in.writeTo(1, numbered(1, 1))
		equal(t, "records fetched", len(in.join("g", "a").fetch().Records), 2)
	}
	eventually(t, "lag is still measured", func() bool {
		return bytes.Contains(operator(t, east).call("GET", "/metrics", nil).body, []byte(`weir_group_lag_records{group="g"`))
	})
	// What east counted meanwhile has to outlive its process.
	east.stop()
	control.start()
	east.start()
	eventually(t, "usage has caught up", func() bool { return requestsBilled(inWest) == 6 })

	months = slices.Compact(append(months, time.Now().UTC().Format("2006-01")))
	for _, in := range []*client{inWest, inEast} {
		charged := map[string]float64{}
		for _, month := range months {
			invoice := decode[struct {
				Lines []struct {
					Region string
					Amount float64 `json:",string"`
				}
			}](in.call("GET", "/v1/invoices/"+month, nil), 200)
			for _, line := range invoice.Lines {
				charged[line.Region] += line.Amount
			}
		}
		equal(t, "charges", charged, map[string]float64{"west": 3, "east": 6})
	}

	for dir, want := range map[string][2]bool{west.data: {true, false}, east.data: {false, true}, control.options.StoreDir: {}} {
		equal(t, "west's and east's journals are in "+dir, [2]bool{folderHolds(t, dir, "WEIR_west_journal"), folderHolds(t, dir, "WEIR_east_journal")}, want)
		equal(t, "records are in clear in "+dir, folderHolds(t, dir, westRecord) || folderHolds(t, dir, eastRecord), false)
	}

	eventually(t, "both have segments", func() bool { return holdsRecords(t, west) && holdsRecords(t, east) })
	operator(t, west).call("DELETE", "/v1/tenants/"+c.tenant+"?force=true", nil).is(204)
	equal(t, "west still has the log", holdsRecords(t, west), false)
	eventually(t, "east follows the deletion", func() bool { return !holdsRecords(t, east) })
	operator(t, east).call("GET", "/v1/tenants/"+c.tenant+"/invoices/"+months[0], nil).is(200)
}

func archiveOf(t *testing.T, p *process) []byte {
	t.Helper()
	r := operator(t, p).call("GET", "/v1/backup", nil)
	r.is(200)
	return r.body
}

func TestBackupCoversARegionOnItsOwnNATS(t *testing.T) {
	t.Parallel()
	split := func() (*process, *outsideNATS) {
		nats := newOutsideNATS(t, "20MB")
		return deploy(t, "regions: [west, east]\nregion-settings:\n  east: "+nats.section("redis: '"+testkit.AnyRedis(t).URL+"'")), nats
	}
	source, _ := split()
	c := onboard(t, source)
	for i, region := range []string{"west", "east"} {
		c.at(region, source).createTopic("logs", 1)
		c.at(region, source).writeTo(1, numbered(i, 5))
	}
	eventually(t, "partitions are metered in both regions", func() bool {
		type totals struct {
			PartitionHours int `json:"partition_hours"`
		}
		return decode[struct{ Totals totals }](c.call("GET", "/v1/usage", nil), 200).Totals.PartitionHours >= 2
	})
	c.at("east", source).writeTo(1, numbered(6, 6))
	archive := archiveOf(t, source)

	target, nats := split()
	operator(t, target).call("POST", "/v1/restore", archive).is(200)
	equal(t, "requests", requestsBilled(c.at("west", target)), 3)
	equal(t, "west's records", bodies(c.at("west", target).stored("logs")), numbered(0, 5))
	equal(t, "east's records", bodies(c.at("east", target).stored("logs")), numbered(1, 6))
	equal(t, "east's log is in the data folder", folderHolds(t, target.data, "WEIR_east"), false)
	equal(t, "east's segments are in its NATS", folderHolds(t, nats.options.StoreDir, "WEIR_east_segments"), true)
}

func TestRestoreLeavesASharedControlStoreAlone(t *testing.T) {
	t.Parallel()
	control := newOutsideNATS(t, "20MB")
	lost := deployRegion(t, control, "west", "east")
	c := onboard(t, lost).at("west", lost)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 3))
	revoked := decode[key](c.call("POST", "/v1/keys", object{"scopes": []string{"view"}}), 201)
	archive := archiveOf(t, lost)
	c.call("DELETE", "/v1/keys/"+revoked.ID, nil).is(204)
	c.writeTo(1, numbered(4, 4))
	lost.stop()

	foreign := deployRegion(t, newOutsideNATS(t, "20MB"), "west", "east")
	onboard(t, foreign)
	operator(t, foreign).call("POST", "/v1/restore", archive).refused(409, "conflict", "another control store")

	rebuilt := deployRegion(t, control, "west", "east")
	operator(t, rebuilt).call("POST", "/v1/restore", archive).is(200)
	c = c.at("west", rebuilt)
	equal(t, "requests", requestsBilled(c), 2)
	equal(t, "records", bodies(c.stored("logs")), numbered(1, 3))
	c.as(revoked.token()).call("GET", "topics", nil).refused(401, "unauthenticated")
}
