package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// offline is what Chromium logs of a call that is refused, or that gets no answer.
const offline = "Failed to load resource"

func TestConsolePagesThroughASearchOfSeveralPartitions(t *testing.T) {
	c := newTenant(t)
	b := newTab(t, offline)
	c.createTopic("logs", 16)
	c.write("logs", "key_field=n", numbered(1, 130))
	operator(t, shared).call("PATCH", "/v1/tenants/"+c.tenant, object{"quotas": object{"requests_per_second": 10}}).is(200)
	b.signIn(consoleURL("topics/logs"), c.token)
	b.fill("text", `"0000`)
	b.press("Search")

	var seen deliveries
	for _, left := range []string{"left to search", "left to search", "left to search", "24 records on this page"} {
		b.until(`all("td pre").length && !all("td pre").some((e) => window.seen?.has(e.textContent) || e.textContent.includes("0001") && !e.textContent.includes("\"0000"))`)
		b.sees("[role=status]", left)
		rows, err := evaluate[[]string](b, `window.last = [...document.querySelectorAll("td pre")].map((e) => e.textContent), window.seen = new Set(last), last`)
		must(t, err)
		for _, row := range rows {
			seen.add(row)
		}
		if left == "left to search" {
			b.until(`getSelection().selectAllChildren(all("td pre")[0]) ?? true`)
			b.press("Find more")
		}
	}
	distinct, repeats := seen.count()
	equal(t, "matches and repeats", []int{distinct, repeats}, []int{99, 0})

	b.until(`history.back() ?? true`)
	b.sees("[role=status]", "25 records on this page")
	b.fill("query", "op_eq(")
	b.press("Search")
	b.sees("pre.error", "op_eq(")
	b.until(`!all("td pre").length && !location.hash.includes("after=")`)
}

func TestConsoleTailLosesNothingInABurstAStopOrARestart(t *testing.T) {
	t.Parallel()
	server := serve(t, "--public", fixedAddress(t))
	c := onboard(t, server)
	b := newTab(t, offline)
	c.createTopic("logs", 4)
	b.signIn(server.urls.Load().Public+"/console/#/topics/logs", c.token)
	b.press("Live tail")
	b.sees("[role=status]", "Live")
	c.write("logs", "key_field=n", numbered(1, 60))
	b.sees("p", "60 records since")

	b.press("Stop")
	b.sees("[role=status]", "Stopped")
	c.write("logs", "", numbered(61, 70))
	b.sees("p", "60 records since")
	b.press("Resume")
	b.sees("p", "70 records since")

	server.kill()
	b.sees("[role=status]", "Reconnecting")
	server.start()
	c.writeEnvelopes("", `{"text":"back","headers":{"trace":"7f3a"},"event_time":1700000000}`)
	b.sees("p", "71 records since")
	b.sees("tbody tr:first-child", "trace: 7f3a")
	b.sees("tbody tr:first-child", "event time 2023-11-1")
}

func TestConsoleRefusesWhatHasChangedSinceItWasShown(t *testing.T) {
	c := newTenant(t)
	b := newTab(t, offline)
	const refusal = "Nothing was done"
	c.createTopic("logs", 4)
	c.createTopic("other", 1)
	b.signIn(consoleURL("topics/logs"), c.token)

	b.press("Delete")
	b.sees("p", "It holds no records")
	c.writeTo(1, numbered(1, 5))
	b.press("Delete topic")
	b.sees(".error", refusal)
	b.press("Cancel")

	b.intercept("/merge", `if (!window.lost) { window.lost = await send(); throw new TypeError("lost"); }`)
	b.press("Merge partition 1")
	b.sees("p", "keys of partition 2")
	b.press("Merge")
	b.sees(".error", "may have been made")
	b.press("Merge")
	b.sees(".error", refusal)
	equal(t, "partition 3", c.topic("logs").Partitions[2].Status, "writable")

	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	b.visit(consoleURL("groups/g"))
	b.press("Topic Subscription")
	b.until(`all("[value=logs]").some((box) => (box.click(), !box.checked))`)
	b.sees(".caution", "stop reading logs")
	c.call("PATCH", "groups/g", object{"topic_ids": "logs,other"}).is(200)
	b.press("Save")
	b.sees(".error", refusal)
	b.press("Cancel")

	b.press("Reset")
	b.fill("to", "end")
	b.press("Preview")
	b.sees("p", "5 skipped")
	b.until(`document.activeElement.textContent === "Cancel"`)
	c.writeTo(1, numbered(6, 8))
	b.press("Reset now")
	b.seesFigure("Lag", "3")
}

func TestConsoleFormsKeepWhatWasTyped(t *testing.T) {
	c := newTenant(t)
	b := newTab(t, offline)
	const rule = "// the new version\nop_eq(v(\"v\"), 2)"
	c.createTopic("logs", 1, object{"retention": 3600})
	c.call("PUT", "topics/logs/canary", object{"add": 1, "when": rule}).is(200)
	b.signIn(consoleURL("topics/logs"), "“"+c.token+"”")

	b.press("Canary")
	b.fill("percent", "5")
	b.press("Save")
	b.press("Retention")
	b.until(`all("[name=keep]")[0]?.value === "1" && all("[name=unit]")[0].value === "3600"`)
	b.press("Cancel")
	saved := decode[struct{ Canary object }](c.call("GET", "topics/logs", nil), 200).Canary
	equal(t, "the canary", fmt.Sprint(saved["percent"], saved["when"]), fmt.Sprint(5, rule))

	b.press("Write a test record")
	b.fill("body", "{\n\"a\": 1,\n\"b\":\n}")
	b.press("Write")
	b.sees(".error", "This is not JSON")
	b.fill("kind", "text")
	b.intercept("/records", `if (init.method === "POST") await new Promise((resolve) => window.goOn = resolve);`)
	b.press("Write")
	b.press("Working…")
	b.until(`goOn() ?? true`)
	b.seesFigure("Records", "1")
	equal(t, "records", len(c.stored("logs")), 1)
}

func TestConsoleShowsNoSlowReplyUnderAnotherName(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	first := time.Now().UTC().AddDate(0, 0, 1-time.Now().UTC().Day())
	slow, next := first.AddDate(0, -1, 0).Format("2006-01"), first.AddDate(0, -2, 0).Format("2006-01")
	b.signIn(consoleURL("usage"), c.token)
	b.intercept("/invoices/"+slow, `const reply = new Response(await (await send()).text()); await new Promise((resolve) => window.goOn = resolve); return reply;`)
	b.choose("month", slow)
	b.until(`window.goOn && !all("h2").some((e) => e.textContent.includes("Invoice for"))`)
	b.choose("month", next)
	b.sees("h2", "Invoice for "+next)
	b.until(`(goOn(), await new Promise((resolve) => requestIdleCallback(resolve)), true)`)
	b.sees("h2", "Invoice for "+next)
}

func TestConsoleLooksHealthyOnlyWhileItIsAnswered(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c := onboard(t, server)
	b := newTab(t, offline)
	c.createTopic("logs", 1)
	c.join("g", "worker")
	b.signIn(server.urls.Load().Public+"/console/#/groups/g", c.token)
	b.seesFigure("State", "Keeping up")

	server.pause()
	b.seesFigure("State", "Unknown")
	b.sees(".error", "Not up to date")
	server.resume()
	b.seesFigure("State", "Keeping up")

	c.call("DELETE", "groups/g?force=true", nil).is(204)
	b.sees(".error", "does not exist")
	b.until(`!all(".stats").length && !all("button").some((e) => e.textContent === "Reset")`)

	id, _, _ := strings.Cut(c.token, ":")
	operator(t, server).call("DELETE", "/v1/tenants/"+c.tenant+"/keys/"+id, nil).is(204)
	b.sees(".error", "revoked or has expired")
}

func TestConsoleKeepsTheRegionInTheAddress(t *testing.T) {
	t.Parallel()
	server := deploy(t, "regions: [east, west]\nother-regions:\n  far:\n    public-endpoint: http://127.0.0.1:1\n")
	c := onboard(t, server)
	b := newTab(t, offline)
	c.in("/v1/regions/east/logsets/default").createTopic("logs", 2)
	c.in("/v1/regions/west/logsets/default").createTopic("logs", 3)
	b.signIn(server.urls.Load().Public+"/console/#/topics/logs?region=east", c.token)
	b.seesFigure("Partitions", "2")
	b.choose("region", "west")
	b.press("logs")
	b.seesFigure("Partitions", "3")
	b.until(`history.go(-2) ?? true`)
	b.seesFigure("Partitions", "2")
	b.choose("region", "far")
	b.sees(".error", "served elsewhere")
}

func TestConsolePutsTheWorstGroupFirst(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 7))
	for i := range 48 {
		c.call("POST", "groups", object{"name": fmt.Sprintf("g%02d", i), "topic_ids": "logs", "offset_start_time": "end"}).is(201)
	}
	c.call("POST", "groups", object{"name": strings.Repeat("z", 128), "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	b.signIn(consoleURL("groups"), c.token)
	b.sees("tbody tr:first-child", "zzzNo consumers7")
	b.until(`all(".scroll").every((e) => e.scrollWidth <= e.clientWidth)`)
	b.fill("search", "G47")
	b.until(`all("tbody tr").length === 1 && location.hash.includes("search=G47")`)
}

func TestConsoleOffersOnlyWhatAKeyCanDo(t *testing.T) {
	c := newTenant(t)
	b := newTab(t) // A refused call would fail the test.
	c.createTopic("logs", 2)
	c.join("g", "worker")
	viewer := decode[key](c.call("POST", "/v1/keys", object{"scopes": []string{"view"}}), 201)
	b.signIn(consoleURL("groups/g"), viewer.token())
	const onlySignOut = `all("button").every((e) => e.textContent === "Sign out") && !all("a").some((e) => e.textContent === "Keys")`
	b.sees(".holder", "worker")
	b.until(onlySignOut)
	b.visit(consoleURL("topics/logs"))
	b.seesFigure("Partitions", "2")
	b.until(onlySignOut)
	b.press("Account")
	b.sees(".stats .card", "Partitions2of 1,048,576")
}

func TestConsoleShowsAndRedrivesDeadLetters(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 1)
	c.createTopic("dead", 1)
	c.writeTo(1, numbered(1, 1))
	m := c.join("g", "worker")
	b.signIn(consoleURL("groups/g"), c.token)
	b.press("Dead-letter settings")
	b.fill("topic", "dead")
	b.press("Save")
	b.sees("p", "0 records since the last redrive")
	m.fetch()
	at := object{"topic": "logs", "partition": 1}
	c.call("POST", m.path("/commit"), object{
		"cursor":  m.cursor,
		"offsets": []object{merged(object{"from": 1, "offset": 2}, at)}, "reject": []object{merged(object{"offset": 1, "reason": "no such user"}, at)},
	}).is(200)
	b.sees("td", "no such user")
	b.press("Redrive")
	b.sees("p", "1 now")
	b.press("Redrive")
	b.sees("p", "1 record written back")
	equal(t, "records in the topic", len(c.stored("logs")), 2)
}
