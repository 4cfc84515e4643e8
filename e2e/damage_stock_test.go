package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Each of the two partitions of "logs" gets writes of stockBatch records: first into segments, and then into the journal.
const (
	stockBatch   = 500
	stockFlushed = 2000
	stockRecords = 5000
)

// stock is what a deployment was given before it was damaged. Record n of a partition has the offset n.
type stock struct {
	token, revoked string
	tenant         string
	writtenBytes   int
	events         []string // the ids of the audit trail's
	staying        consumer // has read every record, and keeps its lease and cursor
}

// stockSettings creates a tenant with two topics and a key, and a third topic and a second key that it deletes.
func stockSettings(t *testing.T, gateways ...*process) *stock {
	t.Helper()
	c := onboard(t, gateways...)
	c.createTopic("gone", 1)
	revoked := decode[key](c.call("POST", "/v1/keys", object{"name": "revoked", "scopes": []string{"admin"}}), 201)
	c.createTopic("logs", 2)
	c.createTopic("other", 1)
	c.call("DELETE", "topics/gone", nil).is(204)
	c.call("DELETE", "/v1/keys/"+revoked.ID, nil).is(204)
	return &stock{token: c.token, revoked: revoked.token(), tenant: c.tenant}
}

func (s *stock) client(t *testing.T, gateways ...*process) *client {
	return &client{t: t, gateways: gateways, turn: new(atomic.Int64), token: s.token, tenant: s.tenant, logset: defaultLogset}
}

// write adds the records from to to, to both partitions.
func (s *stock) write(c *client, from, to int) {
	c.t.Helper()
	for n := from; n <= to; n += stockBatch {
		lines := strings.Join(numbered(n, n+stockBatch-1), "\n")
		s.post(c, "topics/logs/records?partition=1", lines, ndjson)
		s.post(c, "topics/logs/records?partition=2", lines, ndjson)
	}
}

// post stores a body once, through the elections of streams that are being made.
func (s *stock) post(c *client, path, body, contentType string) {
	c.t.Helper()
	key := fmt.Sprint("Idempotency-Key: after-", s.writtenBytes)
	untilServed(c.t, func() reply { return c.call("POST", path, body, contentType, key) }).is(200)
	s.writtenBytes += len(body)
}

// finish has the groups "ahead" and "staying" commit every record, and returns once all is stored and marked.
func (s *stock) finish(c *client) {
	c.t.Helper()
	m := c.join("ahead", "m")
	equal(c.t, "records consumed", len(m.drain()), 2*stockRecords)
	m.leave()
	s.staying = *c.join("staying", "m")
	equal(c.t, "records consumed", len(s.staying.drain()), 2*stockRecords)
	eventually(c.t, "the usage is saved", func() bool { return c.metered().Totals.Written == s.writtenBytes })
	s.events = eventIDs(c.call("GET", "/v1/audit", nil))
	awaitMarks(c.t, c.gateways[0])
}

func eventIDs(r reply) (ids []string) {
	r.t.Helper()
	for _, event := range decode[struct{ Events []struct{ ID string } }](r, 200).Events {
		ids = append(ids, event.ID)
	}
	return ids
}

// inspect requires each part of the stock to be whole, or its call to name weir repair. It returns the calls that did.
func (s *stock) inspect(c *client) (refused []string) {
	t := c.t
	t.Helper()
	get := func(c *client, path string, whole func(reply)) {
		t.Helper()
		var r reply
		eventually(t, "GET "+path+" is answered, or names weir repair", func() bool {
			r = c.call("GET", path, nil)
			return r.status != http.StatusServiceUnavailable || namesRepair(r)
		})
		if namesRepair(r) {
			refused = append(refused, path)
			return
		}
		whole(r)
	}
	get(c.as(s.revoked), "topics", func(r reply) { r.is(401) })
	get(c, "topics/gone", func(r reply) { r.is(404) })
	get(c, "topics/other", func(r reply) { r.is(200) })
	get(c, "topics/logs", func(r reply) {
		for _, p := range decode[topic](r, 200).Partitions {
			equal(t, "a partition's start and end", []int{p.Start, p.End}, []int{1, stockRecords + 1})
		}
	})
	for partition := 1; partition <= 2; partition++ {
		for next, before := 1, 0; next > before && next <= stockRecords; {
			before = next
			get(c, fmt.Sprintf("topics/logs/partitions/%d/records?offset=%d", partition, next), func(r reply) {
				page := decode[partitionRead](r, 200)
				if len(page.Records) == 0 || !slices.Equal(bodies(page.Records), numbered(next, page.NextOffset-1)) {
					t.Fatalf("%s\nwant the records from %d on", r, next)
				}
				next = page.NextOffset
			})
		}
	}
	get(c, "groups/ahead", func(r reply) {
		for _, p := range decode[groupPage](r, 200).Partitions {
			equal(t, "a checkpoint", p.Committed, stockRecords+1)
		}
	})
	get(c, fmt.Sprint("/v1/usage?from=", time.Now().Unix()-7200), func(r reply) {
		equal(t, "bytes written", decode[meteredUsage](r, 200).Totals.Written, s.writtenBytes)
	})
	get(c, "/v1/audit", func(r reply) { equal(t, "audit events", eventIDs(r), s.events) })
	return refused
}

func namesRepair(r reply) bool {
	return r.status == http.StatusServiceUnavailable && strings.Contains(string(r.body), "weir repair")
}

// weirRepair runs the command, and returns its output and exit status.
func (p *process) weirRepair(args ...string) (output string, status int) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, append([]string{"repair", "--endpoint", p.urls.Load().Internal}, args...)...)
	cmd.Env = []string{"WEIR_OPERATOR_TOKEN=" + p.secret(p.t, "operator-token")}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// acceptLoss requires a loss to show in the status, the log and weir repair, and to be gone once it is accepted.
func (p *process) acceptLoss() {
	t := p.t
	t.Helper()
	if output, status := p.weirRepair("--read-all"); status != 1 {
		t.Fatalf("weir repair exited with %d, want 1 for a loss:\n%s", status, output)
	}
	awaitStatus(t, p, "the loss shows", func(s clusterStatus) bool { return !s.Healthy && len(s.Damage) > 0 })
	if !strings.Contains(p.stderr.String(), `"level":"ERROR"`) {
		t.Error("the log has no error")
	}
	for _, args := range [][]string{{"--read-all", "--accept-loss"}, {"--read-all"}} {
		if output, status := p.weirRepair(args...); status != 0 {
			t.Fatalf("weir repair %s exited with %d:\n%s", args, status, output)
		}
	}
	awaitStatus(t, p, "the damage is gone", func(s clusterStatus) bool { return s.Healthy })
}

const newRecord = `{"new":true}`

// wantServiceGoesOn writes a record to each partition. It requires a new offset for that, that the groups which were ahead
// get it, and that a new group gets every old record or a gap in its place. It returns how many the gaps held.
func (s *stock) wantServiceGoesOn(c *client) (lost int) {
	t := c.t
	t.Helper()
	newAt := map[int]int{}
	for partition := 1; partition <= 2; partition++ {
		newAt[partition] = c.write("logs", fmt.Sprint("partition=", partition), []string{newRecord}).Partitions[0].FirstOffset
		if newAt[partition] <= stockRecords {
			t.Fatalf("offset %d of partition %d was used twice", newAt[partition], partition)
		}
	}
	ahead := bodies(drainWithGaps(c.join("ahead", "m")).Records)
	equal(t, "new records that the group which was ahead got", strings.Count(strings.Join(ahead, ""), newRecord), 2)
	s.wantStayingConsumerGoesOn(c)

	all := drainWithGaps(c.join("afresh", "m"))
	accounted := map[int]int{}
	for _, r := range all.Records {
		want := numbered(r.Offset, r.Offset)[0]
		if r.Offset == newAt[r.Partition] {
			want = newRecord
		}
		equal(t, "a record", string(r.Body), want)
		accounted[r.Partition]++
	}
	for _, g := range all.Gaps {
		equal(t, "a gap's reason", g.Reason, "damaged")
		accounted[g.Partition] += g.To - g.From
		lost += max(0, min(g.To, stockRecords+1)-g.From)
	}
	equal(t, "offsets that were delivered or in a gap", accounted, newAt)
	c.metered()
	c.call("GET", "/v1/audit", nil).is(200)
	return lost
}

// wantStayingConsumerGoesOn requires both new records to reach a consumer that comes with its cursor from before the damage.
func (s *stock) wantStayingConsumerGoesOn(c *client) {
	c.t.Helper()
	m := s.staying
	m.client = c
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	reached := map[int]bool{}
	err := m.run(ctx, func(records []record) {
		for _, r := range records {
			if string(r.Body) == newRecord {
				reached[r.Partition] = true
			}
		}
		if len(reached) == 2 {
			cancel()
		}
	})
	if len(reached) != 2 {
		c.t.Fatalf("a consumer with its old cursor got the new records of %d partitions, want 2: %v", len(reached), err)
	}
}

// delivery is what fetches brought.
type delivery struct {
	Records []record
	Cursor  string
	Gaps    []struct {
		gap
		Reason string
	}
}

func drainWithGaps(m *consumer) (all delivery) {
	m.client.t.Helper()
	for {
		d := decode[delivery](m.tryFetch(), 200)
		if len(d.Records) == 0 && len(d.Gaps) == 0 {
			return all
		}
		m.cursor = d.Cursor
		all.Records, all.Gaps = append(all.Records, d.Records...), append(all.Gaps, d.Gaps...)
	}
}
