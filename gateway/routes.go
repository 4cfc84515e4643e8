package gateway

import "net/http"

// route is one call of the API.
type route struct {
	method, path string
	access       access
	plane        plane
	handle       func(*call) (reply any, err error)
	status       int    // of a success
	query        string // the parameters that it takes, with spaces between; any other is refused
}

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

		logsets  = "/v1/regions/:region/logsets"
		logset   = logsets + "/:logset"
		topic    = logset + "/topics/:topic"
		group    = logset + "/groups/:group"
		consumer = group + "/consumers/:consumer"

		paging  = "limit after"
		placing = "key key_field partition lane"
		reading = "offset start_time end_time query max_bytes wait"
	)
	return []route{
		{get, "/healthz", anyone, data, health, 200, ""},
		{get, "/readyz", anyone, data, g.readiness, 200, ""},
		{get, "/metrics", anyoneInternal, data, g.scrape, 200, ""},
		{get, "/debug/pprof/:profile", operator, data, profile, 200, "seconds"},

		{post, "/v1/tenants", operator, control, g.createTenant, 201, ""},
		{get, "/v1/tenants", operator, control, g.listTenants, 200, paging},
		{get, "/v1/tenants/:tenant", operator, control, g.showTenant, 200, ""},
		{patch, "/v1/tenants/:tenant", operator, control, g.changeTenant, 200, ""},
		{del, "/v1/tenants/:tenant", operator, control, g.deleteTenant, 204, "force"},
		{post, "/v1/tenants/:tenant/keys", operator, control, g.createKey, 201, ""},
		{get, "/v1/tenants/:tenant/keys", operator, control, g.listKeys, 200, paging},
		{del, "/v1/tenants/:tenant/keys/:key", operator, control, g.revokeKey, 204, ""},
		{get, "/v1/tenants/:tenant/audit", operator, control, g.listAudit, 200, paging},
		{get, "/v1/backup", operator, control, g.backUp, 200, ""},
		{post, "/v1/restore", operator, control, g.restore, 200, ""},
		{get, "/v1/cluster", operator, control, g.clusterStatus, 200, ""},
		{del, "/v1/cluster/nodes/:name", operator, control, g.removeNode, 202, ""},
		{get, "/v1/regions", anyKeyOrOperator, control, g.listRegions, 200, ""},

		{post, "/v1/keys", admins, control, g.createKey, 201, ""},
		{get, "/v1/keys", admins, control, g.listKeys, 200, paging},
		{del, "/v1/keys/:key", admins, control, g.revokeKey, 204, ""},
		{get, "/v1/audit", auditors, control, g.listAudit, 200, paging},

		{get, "/v1/usage", payers, control, g.usage, 200, "from to"},
		{get, "/v1/invoices/:month", payers, control, g.invoice, 200, ""},
		{get, "/v1/tenants/:tenant/usage", operator, control, g.usage, 200, "from to"},
		{get, "/v1/tenants/:tenant/invoices/:month", operator, control, g.invoice, 200, ""},

		{post, logsets, admins, control, createLogset, 201, ""},
		{get, logsets, anyKey, control, listLogsets, 200, paging},
		{get, logset, anyKey, control, showLogset, 200, ""},
		{patch, logset, admins, control, renameLogset, 200, ""},
		{del, logset, admins, control, deleteLogset, 204, "force"},

		{post, logset + "/topics", admins, control, createTopic, 201, ""},
		{get, logset + "/topics", anyKey, control, listTopics, 200, paging},
		{get, topic, anyKey, control, showTopic, 200, ""},
		{patch, topic, admins, control, changeTopic, 200, ""},
		{del, topic, admins, control, deleteTopic, 204, "force"},
		{post, topic + "/partitions/:partition/split", admins, control, split, 200, ""},
		{post, topic + "/partitions/:partition/merge", admins, control, merge, 200, ""},
		{put, topic + "/canary", admins, control, setCanary, 200, ""},
		{del, topic + "/canary", admins, control, endCanary, 200, ""},
		{post, topic + "/records", writers, data, g.write, 200, placing},
		{post, topic + otlpLogs, writers, data, g.exportLogs, 200, placing},
		{get, topic + "/partitions/:partition/records", consumers, data, g.read, 200, reading},

		{post, logset + "/groups", admins, control, createGroup, 201, ""},
		{get, logset + "/groups", anyKey, control, listGroups, 200, paging},
		{get, group, anyKey, control, showGroup, 200, ""},
		{patch, group, admins, control, changeGroup, 200, ""},
		{del, group, admins, control, deleteGroup, 204, "force"},
		{get, group + "/status", watchers, control, groupStatus, 200, "timeout"},
		{post, group + "/reset", admins, control, resetGroup, 200, ""},
		{post, group + "/dial-test", consumers, control, g.dialTest, 200, ""},

		{put, consumer, consumers, control, register, 200, ""},
		{post, consumer + "/fetch", consumers, data, g.fetch, 200, ""},
		{post, consumer + "/commit", consumers, data, commit, 200, ""},
		{post, consumer + "/heartbeat", consumers, data, heartbeat, 200, ""},
		{post, consumer + "/claim", consumers, control, claim, 200, ""},
		{post, consumer + "/release", consumers, control, release, 200, ""},
		{del, consumer, consumers, control, leave, 204, "lease"},
	}
}
