package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var writeFixtureFlag = flag.Bool("upgrade.write", false, "write the fixture of the current format version, which must not exist yet")

const (
	fixtureLogset = "/v1/regions/local/logsets/shop"
	// lastRouting marks the records that were written after their topic's last split, merge or change of canary.
	lastRouting = `"routing":"last"`
	// century is the longest retention, in seconds. Nothing in a fixture may age.
	century = 100 * 365 * 24 * 3600
)

// writeFixture builds a deployment that has every kind of stored thing, and saves it in dir.
func writeFixture(t *testing.T, dir string) {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s exists, and stands for what users have on their disks; a change that cannot read it needs a new format version", dir)
	}
	// The servers that open the fixture lack this price, so an invoice can have it only from the store.
	scratch := t.TempDir()
	settings := filepath.Join(scratch, "weir.yaml")
	must(t, os.WriteFile(settings, []byte("plans: {default: {prices: {requests: 123456.789}}}\n"), 0o600))
	server, began := serve(t, "--config", settings, "--flush-after", "1s"), time.Now()

	w := fixtureWriter{op: operator(t, server), facts: facts{MasterKey: server.secret(t, "master-key")}}
	w.c = w.newTenant(object{"name": "acme", "allowed_cidrs": []string{"127.0.0.0/8"}, "quotas": object{"partitions": 64, "groups": 8}})
	w.Key = w.c.token
	w.addTenantsAndKeys()
	w.addAccounts()
	w.addOrders()
	w.addClicks()
	w.endSegments(server)
	w.addOtherRecords()
	w.addEnvelopes()
	w.addDeadLetters()
	w.noteAnswers(began)
	w.Records = map[string][]exactRecord{}
	for _, topic := range []string{"orders", "clicks", "mixed", "cls"} {
		w.Records[topic] = exactly(w.c.stored(topic))
	}

	mustAdminister(t, server, "backup", filepath.Join(scratch, fixtureBackup))
	server.stop()
	backup, err := os.ReadFile(filepath.Join(scratch, fixtureBackup))
	must(t, err)
	text, err := json.MarshalIndent(w.facts, "", " ")
	must(t, err)
	files := map[string][]byte{fixtureFolder: packFolder(t, server.data), fixtureBackup: backup, fixtureFacts: append(text, '\n')}
	must(t, os.MkdirAll(dir, 0o755))
	for name, data := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}

type fixtureWriter struct {
	facts
	op, c *client
}

// newTenant returns a client in the tenant's logset "shop".
func (w *fixtureWriter) newTenant(settings object) *client {
	c := w.op.as(decode[struct{ Key key }](w.op.call("POST", "/v1/tenants", settings), 201).Key.token()).in(fixtureLogset)
	c.internal = false
	c.call("POST", "/v1/regions/local/logsets", object{"name": "shop"}).is(201)
	return c
}

// note saves a call's reply, less the fields named, at any depth.
func (w *fixtureWriter) note(c *client, path string, status int, without ...string) {
	a := recordedAnswer{Path: path, Status: status, Reply: decode[any](c.call("GET", path, nil), status)}
	if c != w.op {
		a.Key = c.token
	}
	dropFields(a.Reply, without)
	w.Answers = append(w.Answers, a)
}

func dropFields(value any, names []string) {
	switch value := value.(type) {
	case object:
		for _, name := range names {
			delete(value, name)
		}
		for _, inner := range value {
			dropFields(inner, names)
		}
	case []any:
		for _, inner := range value {
			dropFields(inner, names)
		}
	}
}

func (w *fixtureWriter) addTenantsAndKeys() {
	limited := decode[key](w.c.call("POST", "/v1/keys", object{
		"name": "viewer", "scopes": []string{"view"}, "logsets": []string{"shop"}, "expires_at": "2200-01-01T00:00:00Z",
	}), 201)
	revoked := decode[key](w.c.call("POST", "/v1/keys", object{"scopes": []string{"admin"}}), 201)
	w.c.call("DELETE", "/v1/keys/"+revoked.ID, nil).is(204)
	suspended := w.newTenant(object{"name": "paused", "regions": []string{"local"}})
	w.op.call("PATCH", "/v1/tenants/paused", object{"status": "suspended"}).is(200)
	private := w.newTenant(object{"name": "private"})
	w.op.call("PATCH", "/v1/tenants/private", object{"public_access": false}).is(200)

	w.note(w.c.as(limited.token()), "/v1/regions/local/logsets", 200)
	w.note(w.c.as(limited.token()), "/v1/keys", 403, "message", "request_id")
	w.note(w.c.as(revoked.token()), "topics", 401, "message", "request_id")
	w.note(suspended, "topics", 403, "message", "request_id")
	w.note(private, "topics", 403, "message", "request_id")
}

// addAccounts stores a plan, a named operator, a tenant with all that an account can have, and a key for some topics.
func (w *fixtureWriter) addAccounts() {
	plan := object{"currency": "EUR", "quotas": object{"topics": 10}, "prices": perRequest(25)}
	w.op.call("PUT", "/v1/plans/pro", plan).is(200)
	w.op.call("POST", "/v1/operators", object{"name": "on-call", "role": "viewer"}).is(201)
	unpaid := w.newTenant(object{
		"name": "unpaid", "plan": "pro", "labels": object{"team": "web"}, "external_id": "cus_1", "spend_limit": "1000000",
		"allowed_origins": []string{"https://app.example.com"},
	})
	unpaid.createTopic("web", 1)
	unpaid.createTopic("audit", 1)
	limited := decode[key](unpaid.call("POST", "/v1/keys", object{"scopes": []string{"view"}, "topics": []string{"web*"}}), 201)
	w.op.call("PATCH", "/v1/tenants/unpaid", object{"status": "read_only"}).is(200)

	w.note(w.op, "/v1/plans", 200)
	plans := w.Answers[len(w.Answers)-1].Reply.(object)["plans"].([]any)
	plans[0] = object{"name": "default"} // The rest of it comes from the configuration file.
	w.note(w.op, "/v1/operators", 200)
	w.note(unpaid.as(limited.token()), "topics", 200)
}

// userLines returns records of twelve users, numbered from first on.
func userLines(first, count int, more string) (lines []string) {
	for n := first; n < first+count; n++ {
		lines = append(lines, fmt.Sprintf(`{"user":"u%d","n":%d,%s}`, n%12, n, more))
	}
	return lines
}

// addOrders leaves the group "billing" in the middle of a batch, before a split and a merge that it must wait at.
func (w *fixtureWriter) addOrders() {
	c := w.c
	c.createTopic("orders", 2, object{
		"retention": century, "retention_bytes": 1 << 30, "auto_split": object{"max_partitions": 8, "write_bytes_per_second": 1 << 30},
	})
	c.write("orders", "key_field=user", userLines(0, 36, `"note":"`+strings.Repeat("long enough to be compressed, ", 3)+`"`))
	c.call("POST", "groups", object{"name": "billing", "topic_ids": "orders", "offset_start_time": "begin", "drain_timeout": 45}).is(201)
	worker := c.join("billing", "worker", object{"topic_ids": "orders"})
	worker.fetch()
	c.call("POST", worker.path("/commit"), object{
		"cursor": worker.cursor, "offsets": []position{{place{"orders", 1}, 4}, {place{"orders", 2}, 6}},
	}).is(200)

	c.call("POST", "topics/orders/partitions/2/split", nil).is(200)
	c.write("orders", "key_field=user", userLines(36, 12, `"routing":"split"`))
	c.call("POST", "topics/orders/partitions/1/split", nil).is(200)
	c.call("POST", "topics/orders/partitions/1/merge", nil).is(200)
	c.write("orders", "key_field=user", userLines(48, 12, lastRouting))
	worker.fetch(object{"commit": false})
	w.Lease, w.Cursor, w.Checkpoints = worker.Lease, worker.cursor, []int{4, 6, 1, 1}
	w.Delivered = c.group("billing").Partitions[0].Delivered
}

func (w *fixtureWriter) addClicks() {
	c := w.c
	c.createTopic("clicks", 2, object{"retention": century})
	c.call("PUT", "topics/clicks/canary", object{"add": 1, "percent": 30, "when": `op_eq(v("n"), 7)`}).is(200)
	c.write("clicks", "key_field=user", userLines(0, 24, lastRouting))
	c.call("POST", "groups", object{
		"name": "web", "topic_ids": "clicks,orders", "strategy": "range", "ordered": false, "canary_fallback": "hold",
		"allow_mixed_settings": true, "lease_timeout": 90, "offset_start_time": "end",
	}).is(201)
}

// addOtherRecords stores each kind of record, in a partition whose start retention has moved.
func (w *fixtureWriter) addOtherRecords() {
	c := w.c
	c.createTopic("mixed", 1, object{"retention": 0.1})
	c.write("mixed", "", numbered(1, 5))
	eventually(c.t, "retention has emptied the partition", func() bool { return c.topic("mixed").Partitions[0].Start == 6 })
	c.call("PATCH", "topics/mixed", object{"retention": century}).is(200)
	c.write("mixed", "", []string{`{"z":9007199254740993, "a":1.50,"é":"日本語 \u001b <&>"}`, `[1,null]`, `"text"`})
	c.call("POST", "topics/mixed/records?key=größe", "a line\twith a tab\n{not JSON}\n", "Content-Type: text/plain").is(200)
	c.call("POST", "topics/mixed/records", []byte{0, 0xff, '\n', 0x80}, "Content-Type: application/octet-stream").is(200)

	w.LogGroup = []byte(clsLog(1700000000, "k", "1", "k", "\xff") + field(3, "app.log") + field(4, "192.0.2.1") +
		field(5, field(1, "env"), field(2, "prod")))
	c.signed("/structuredlog", c.createTopic("cls", 1, object{"retention": century}).ID, field(1, string(w.LogGroup))).is(200)

	c.createTopic("deleted", 1)
	c.write("deleted", "", numbered(1, 1))
	c.call("DELETE", "topics/deleted", nil).is(204)
}

// endSegments waits until records have moved to a segment, and keeps later ones in the journal's tail.
func (w *fixtureWriter) endSegments(server *process) {
	hasSegments := regexp.MustCompile(`(?m)^weir_\w*segments\{.*\} [1-9]`)
	eventually(w.c.t, "there is a segment", func() bool { return hasSegments.Match(w.op.call("GET", "/metrics", nil).body) })
	server.stop()
	server.args = append(server.args, "--flush-after", "1h")
	server.start()
}

// addEnvelopes stores headers, an event time, a binary key and a null body.
func (w *fixtureWriter) addEnvelopes() {
	w.c.createTopic("envelopes", 1, object{"retention": century})
	lines := `{"key":"k","body":{"a":1},"headers":{"trace":"t-1"},"event_time":1700000000123}` + "\n" + `{"key_base64":"AP8=","null":true}`
	w.c.call("POST", "topics/envelopes/records", lines, "Content-Type: application/vnd.weir.records+json").is(200)
	w.note(w.c, "topics/envelopes/partitions/1/records", 200)
}

// addDeadLetters stores a write with a sequence, and a commit that rejects one of its records.
func (w *fixtureWriter) addDeadLetters() {
	c := w.c
	c.createTopic("logs", 1, object{"retention": century})
	c.createTopic("dead", 1, object{"retention": century})
	c.call("POST", "groups", object{
		"name": "picky", "topic_ids": "logs", "offset_start_time": "begin", "dead_letter": object{"topic": "dead", "max_deliveries": 3},
	}).is(201)
	c.call("POST", "topics/logs/records", "1\n2\n", ndjson, "Weir-Producer: shipper", "Weir-Sequence: 1").is(200)
	m := c.join("picky", "a")
	rejection := object{"topic": "logs", "partition": 1, "offset": 2, "reason": "too even"}
	m.send(atomicCommit(m.fetchOnly(), object{"writes": nil, "reject": []object{rejection}})).is(200)
	m.leave()
	w.note(c, "topics/dead/partitions/1/records", 200)
}

func (w *fixtureWriter) noteAnswers(began time.Time) {
	// A live tenant's bill grows whenever the fixture is opened. A deleted one's stands still.
	gone := w.newTenant(object{"name": "gone"})
	gone.createTopic("logs", 2)
	gone.writeTo(1, numbered(1, 50))
	gone.read("logs", 1, "")
	during := fmt.Sprintf("/usage?from=%d&to=%d", began.Unix(), began.Add(time.Hour).Unix())
	eventually(gone.t, "storage has been sampled", func() bool {
		return decode[struct{ Totals map[string]int }](gone.call("GET", "/v1"+during, nil), 200).Totals["storage_byte_hours"] > 0
	})
	w.op.call("DELETE", "/v1/tenants/gone", nil).is(204)
	w.note(w.op, "/v1/tenants/gone"+during, 200)
	w.note(w.op, "/v1/tenants/gone/invoices/"+began.UTC().Format("2006-01"), 200)
	w.note(w.c, "/v1"+during, 200, "rows", "requests", "read_bytes_public", "storage_byte_hours", "partition_hours")

	w.note(w.op, "/v1/tenants", 200)
	w.note(w.op, "/v1/tenants/paused/audit", 200)
	for _, path := range []string{"/v1/keys", "/v1/audit", "/v1/regions/local/logsets", "topics", "topics/cls/partitions/1/records"} {
		w.note(w.c, path, 200)
	}
	// What Redis holds is not kept.
	for _, group := range []string{"billing", "web", "picky"} {
		w.note(w.c, "groups/"+group, 200, "consumers", "events", "owner", "delivered", "waiting_for", "kept_for", "lag_seconds")
	}
}
