package gateway

import (
	"net/http"
	"strings"

	"github.com/weir/weir/internal/access"
)

// route is one call of the API.
type route struct {
	method, path string
	access       audience
	plane        plane
	class        access.Class // which of its tenant's bounds and quotas it meets
	handle       func(*call) (reply any, err error)
	status       int    // of a success
	query        string // the parameters that it takes, with spaces between; any other is refused
}

func (r *route) inRegion() bool { return strings.Contains(r.path, ":region") }

// plane says how often a route is called, and so what it can afford.
type plane int

const (
	// A control call first catches up with other gateways' changes, and is always logged.
	control plane = iota
	// A data call works from this gateway's copy of the catalog, and its successes are logged at debug level.
	data
)

func (g *Gateway) routes() []route {
	const (
		get, post, put, patch, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete

		controls, writes, reads, leases = access.ControlClass, access.WriteClass, access.ReadClass, access.LeaseClass

		logsets  = "/v1/regions/:region/logsets"
		logset   = logsets + "/:logset"
		topic    = logset + "/topics/:topic"
		group    = logset + "/groups/:group"
		consumer = group + "/consumers/:consumer"

		paging    = "limit after"
		placing   = "key key_field partition lane invalid"
		reading   = "offset start_time end_time query max_bytes wait"
		searching = "start_time end_time query text order limit after max_bytes wait"
	)
	return []route{
		{get, "/healthz", anyone, data, controls, health, 200, ""},
		{get, "/readyz", anyone, data, controls, g.readiness, 200, ""},
		{get, "/metrics", anyoneInternal, data, controls, g.scrape, 200, ""},
		{get, "/debug/pprof/:profile", operator, data, controls, profile, 200, "seconds"},

		{post, "/v1/tenants", operator, control, controls, g.createTenant, 201, ""},
		{get, "/v1/tenants", viewers, control, controls, g.listTenants, 200, paging + " deleted external_id label text"},
		{get, "/v1/tenants/:tenant", viewers, control, controls, g.showTenant, 200, ""},
		{patch, "/v1/tenants/:tenant", operator, control, controls, g.changeTenant, 200, ""},
		{del, "/v1/tenants/:tenant", operator, control, controls, g.deleteTenant, 204, "force"},
		{post, "/v1/tenants/:tenant/keys", operator, control, controls, g.createKey, 201, ""},
		{get, "/v1/tenants/:tenant/keys", viewers, control, controls, g.listKeys, 200, paging},
		{del, "/v1/tenants/:tenant/keys/:key", operator, control, controls, g.revokeKey, 204, ""},
		{get, "/v1/tenants/:tenant/audit", viewers, control, controls, g.listAudit, 200, paging},
		{get, "/v1/plans", viewers, control, controls, g.listPlans, 200, ""},
		{put, "/v1/plans/:name", operator, control, controls, g.putPlan, 200, ""},
		{del, "/v1/plans/:name", operator, control, controls, g.deletePlan, 204, ""},
		{post, "/v1/operators", operator, control, controls, g.createOperator, 201, ""},
		{get, "/v1/operators", viewers, control, controls, g.listOperators, 200, ""},
		{del, "/v1/operators/:name", operator, control, controls, g.deleteOperator, 204, ""},
		{get, "/v1/operator", viewers, control, controls, showOperator, 200, ""},
		{post, "/v1/master-key/rotate", operator, control, controls, g.rotateMasterKey, 200, ""},
		{get, "/v1/backup", operator, control, controls, g.backUp, 200, ""},
		{post, "/v1/restore", operator, control, controls, g.restore, 200, ""},
		{post, "/v1/restore/bucket", operator, control, controls, g.restoreFromBucket, 200, ""},
		{post, "/v1/repair", operator, control, controls, g.repair, 200, ""},
		{get, "/v1/cluster", viewers, control, controls, g.clusterStatus, 200, ""},
		{del, "/v1/cluster/nodes/:name", operator, control, controls, g.removeNode, 202, ""},
		{get, "/v1/regions", anyKeyOrOperator, control, controls, g.listRegions, 200, ""},

		{get, "/v1/tenant", payers, control, controls, g.showAccount, 200, ""},
		{get, "/v1/key", anyKey, control, controls, showKey, 200, ""},
		{post, "/v1/keys", admins, control, controls, g.createKey, 201, ""},
		{get, "/v1/keys", admins, control, controls, g.listKeys, 200, paging},
		{del, "/v1/keys/:key", admins, control, controls, g.revokeKey, 204, ""},
		{get, "/v1/audit", auditors, control, controls, g.listAudit, 200, paging},

		{get, "/v1/usage", auditors, control, controls, g.usage, 200, "from to " + paging},
		{get, "/v1/invoices/:month", auditors, control, controls, g.invoice, 200, "currency " + paging},
		{get, "/v1/tenants/:tenant/usage", viewers, control, controls, g.usage, 200, "from to"},
		{get, "/v1/tenants/:tenant/invoices/:month", viewers, control, controls, g.invoice, 200, "currency"},

		{post, logsets, admins, control, controls, createLogset, 201, ""},
		{get, logsets, anyKey, control, controls, listLogsets, 200, paging},
		{get, logset, anyKey, control, controls, showLogset, 200, ""},
		{patch, logset, admins, control, controls, renameLogset, 200, ""},
		{del, logset, admins, control, controls, deleteLogset, 204, "force"},

		{post, logset + "/topics", admins, control, controls, createTopic, 201, ""},
		{get, logset + "/topics", anyKey, control, controls, listTopics, 200, paging},
		{get, topic, anyKey, control, controls, showTopic, 200, ""},
		{patch, topic, admins, control, controls, changeTopic, 200, ""},
		{del, topic, admins, control, controls, deleteTopic, 204, "force if_empty"},
		{post, topic + "/partitions/:partition/split", admins, control, controls, split, 200, ""},
		{post, topic + "/partitions/:partition/merge", admins, control, controls, merge, 200, ""},
		{put, topic + "/canary", admins, control, controls, setCanary, 200, ""},
		{del, topic + "/canary", admins, control, controls, endCanary, 200, ""},
		{post, topic + "/records", writers, data, writes, write, 200, placing},
		{post, topic + otlpLogs, writers, data, writes, exportLogs, 200, placing},
		{get, topic + "/records", consumers, data, reads, search, 200, searching},
		{get, topic + "/partitions/:partition/records", consumers, data, reads, read, 200, reading},

		{post, logset + "/groups", admins, control, controls, createGroup, 201, ""},
		{get, logset + "/groups", anyKey, control, controls, listGroups, 200, paging + " progress"},
		{get, group, anyKey, control, controls, showGroup, 200, ""},
		{patch, group, admins, control, controls, changeGroup, 200, ""},
		{del, group, admins, control, controls, deleteGroup, 204, "force"},
		{get, group + "/history", anyKey, control, controls, groupHistory, 200, ""},
		{get, group + "/status", watchers, control, controls, groupStatus, 200, "timeout"},
		{post, group + "/reset", admins, control, controls, resetGroup, 200, ""},
		{post, group + "/redrive", admins, control, controls, redrive, 200, ""},
		{post, group + "/dial-test", consumers, control, reads, dialTest, 200, ""},

		{put, consumer, consumers, control, leases, register, 200, ""},
		{post, consumer + "/fetch", consumers, data, reads, fetch, 200, ""},
		{post, consumer + "/commit", consumers, data, leases, commit, 200, ""},
		{post, consumer + "/heartbeat", consumers, data, leases, heartbeat, 200, ""},
		{post, consumer + "/claim", consumers, control, leases, claim, 200, ""},
		{post, consumer + "/release", consumers, control, leases, release, 200, ""},
		{del, consumer, consumers, control, leases, leave, 204, "lease"},
	}
}
