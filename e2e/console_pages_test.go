package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/weir/weir/internal/testkit/s3kit"
)

var shotsFolder = flag.String("console.shots", "", "save a picture of every page of the console in this `folder`")

func TestConsoleDrawsEveryPageWithinAPhone(t *testing.T) {
	t.Parallel()
	server, c, login := serveKafka(t)
	admin := operator(t, server)
	admin.call("PUT", "/v1/plans/pro",
		object{"quotas": object{"partitions": 10, "storage_bytes": 1 << 30}, "prices": object{"write_bytes": "0.05"}}).is(200)
	admin.call("PATCH", "/v1/tenants/"+c.tenant, object{"plan": "pro", "spend_limit": "250"}).is(200)
	admin.call("POST", "/v1/operators", object{"name": "on-call", "role": "viewer"}).is(201)
	c.createTopic("logs", 8)
	c.join("g", "indexer-1")
	c.join("g", "indexer-2")
	franzGo{}.consume(t, login, func(string) {})
	c.awaitSharers(3)
	c.write("logs", "key_field=n", numbered(1, 400))

	b := newTab(t)
	b.signIn(server.urls.Load().Public+"/console/", c.token)
	b.drawsPages(map[string]string{
		"groups": "Oldest waiting", "groups/g": "Kafka", "topics": "logs", "topics/logs": "left to search", "connect": login.address,
		"keys": "Revoke", "account": "of 250 USD", "usage": "Invoice for",
	})
	b.signIn(server.urls.Load().Internal+"/console/", admin.token)
	b.drawsPages(map[string]string{
		"tenants": c.tenant, "tenants/" + c.tenant: "Invoice for", "invoices": c.tenant, "plans": "GiB written 0.05", "operators": "on-call",
		"cluster": "Healthy",
	})
}

// drawsPages takes each page's address, and some text that it has once it is whole.
func (b *tab) drawsPages(pages map[string]string) {
	for page, text := range pages {
		b.until(`location.hash = %s`, "/"+page)
		b.sees("main", text)
		b.until(`!all(".error").length && !all("p").some((e) => e.textContent === "Loading…")`)
		b.do("narrowing the window", chromedp.EmulateViewport(375, 700))
		b.until(`innerWidth === 375 && document.documentElement.scrollWidth <= innerWidth`)
		b.shoot(page, "phone", "light")
		b.do("widening the window", chromedp.EmulateViewport(1280, 900))
		b.shoot(page, "wide", "dark")
		b.shoot(page, "wide", "light")
	}
}

func (b *tab) shoot(page, size, scheme string) {
	if *shotsFolder == "" {
		return
	}
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(b.t, err)
	const lossless = 100
	picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(lossless))
	must(b.t, err)
	name := fmt.Sprintf("%s-%s-%s.png", size, scheme, strings.ReplaceAll(page, "/", "-"))
	must(b.t, os.WriteFile(filepath.Join(*shotsFolder, name), picture, 0o600))
}

func TestConsoleShowsANodeThatIsDown(t *testing.T) {
	t.Parallel()
	b := newTab(t, offline)
	nodes := newCluster(t).nodes
	b.signIn(nodes[0].urls.Load().Internal+"/console/#/cluster", operator(t, nodes[0]).token)
	b.seesFigure("State", "Healthy")
	nodes[2].kill()
	b.sees("tr", nodes[2].name()+"Not answering")
	b.seesFigure("State", "Not healthy")
}

func TestConsoleNamesThePartitionThatFailsADialTest(t *testing.T) {
	t.Parallel()
	b := newTab(t, offline) // It outlasts the server.
	s3 := s3kit.Start(t)
	server := bucketNode(t, s3, append(bucketArgs(s3, "p"), "--segment-bytes", "1048576")...)
	server.start()
	l := newLedger(t, 1, server)
	l.fill(10) // More than the local copies that are kept.
	eventually(t, "segments are in the bucket", func() bool {
		return sumOfSamples(t, server, "weir_journal_backlog_bytes{") < 1<<20 && bucketGauge(t, "pending_bytes", server) == 0
	})
	l.createTopic("fresh", 1)
	l.call("POST", "groups", object{"name": "g", "topic_ids": "logs,fresh", "offset_start_time": "begin"}).is(201)
	server.stop() // which empties the cache
	s3.SetFault(s3kit.Fail)
	server.start()

	b.signIn(server.urls.Load().Public+"/console/#/groups/g", l.token)
	b.press("Consumption Dial Test")
	b.sees(".badge", "Failed")
	b.sees("tbody tr:first-child", "logs/1failed")
	b.sees("tr", "fresh/1readable")
}

// The browser's clock is the one that can be moved.
func TestConsoleKeepsAMonthsUsageInItsMonthWhenThatEnds(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	month := thisMonth(t)
	start, err := time.Parse("2006-01", month)
	must(t, err)
	next := start.AddDate(0, 1, 0)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 1))
	b.signIn(consoleURL("usage"), c.token)
	b.sees(".card", "Written14 B")

	b.until(`window.Date = class extends Date { constructor(at = %s, ...more) { super(at, ...more); } }`, next.UnixMilli())
	b.sees("h2", "Invoice for "+next.Format("2006-01"))
	b.sees("p", "No usage in this month")
	b.choose("month", month)
	b.sees(".card", "Written14 B")
}

// Samples are half a minute apart, so the earlier ones are made up.
func TestConsoleChartsAGroupsHistoryAndItsGaps(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 120))
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	b.signIn(consoleURL("groups"), c.token)
	b.intercept("/history", `const now = (await (await send()).json()).samples.at(-1);
		const before = (seconds, n) => ({time: now.time - seconds * 1000, lag: n, written: n, committed: 0});
		return Response.json({samples: [before(630, 0), before(600, 0), before(30, 0), now]});`)
	b.press("g")
	b.until(`all(".scale span:first-child").map((e) => e.textContent).join() === "200,5"`)
	b.until(`all(".chart path")[0].getAttribute("d").replace(/[^ML]/g, "") === "MLML"`)
	b.shoot("history", "wide", "light")
}

func TestConsoleDoesNotChartAResetAsCommits(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 120))
	c.join("g", "a")
	c.call("POST", "groups/g/reset", object{"to": "end"}).is(200)
	b.signIn(consoleURL("groups"), c.token)
	b.intercept("/history", `const now = (await (await send()).json()).samples.at(-1);
		const before = (seconds, n) => ({time: now.time - seconds * 1000, lag: 120, written: 1e6, committed: n});
		return Response.json({samples: [before(630, 0), before(600, 0), before(-1, 1e6)]});`)
	b.press("g")
	b.until(`all(".scale span:first-child").map((e) => e.textContent).join() === "200,2"`)
}
