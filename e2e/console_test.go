package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestConsoleFromSignInToReset(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	b.signIn(consoleURL(""), c.token)
	b.sees(".empty", "weir consume")

	b.press("Topics")
	b.press("Create topic")
	b.fill("name", "logs")
	b.press("Create")
	b.press("Write a test record")
	b.fill("body", `{"from":"the console"}`)
	b.press("Write")
	b.sees("td pre", `{"from":"the console"}`)

	b.press("Consumer groups")
	b.press("Create Consumer Group")
	b.fill("name", "g")
	b.fill("start", "begin")
	b.press("Create")
	b.seesFigure("State", "No topics")
	b.press("Topic Subscription")
	b.until(`all("[value=logs]").some((box) => (box.click(), box.checked))`)
	b.press("Save")
	b.seesFigure("Partitions", "1")
	b.press("Consumption Dial Test")
	b.sees(".badge", "Passed")
	b.sees("td pre", `{"from":"the console"}`)
	b.press("Close")

	c.writeTo(1, numbered(1, 9))
	m := c.join("g", "worker")
	b.sees(".holder", "worker")
	b.seesFigure("Lag", "10")
	m.drain()
	b.seesFigure("Lag", "0")

	b.press("Reset")
	b.press("Preview")
	b.sees("p", "10 records will be read again")
	equal(t, "lag after the preview", c.group("g").Lag, 0)
	b.press("Reset now")
	b.seesFigure("Lag", "10")
	equal(t, "lag after the reset", c.group("g").Lag, 10)
}

func TestConsoleShowsTextAsText(t *testing.T) {
	c := newTenant(t)
	b := newTab(t, "status of 400", "status of 404")
	const markup = `<img src=x onerror=alert(1)><script>alert(2)</script>`
	const exact = `{"id":9007199254740993,"body":{"s":"}\",","n":[1.10]},"html":"` + markup + `"}`
	const noMarkup = `!document.querySelector("body script, img[src=x]")`
	c.createTopic("logs", 1)
	c.write("logs", "key=%3Ci%3Ek%3C/i%3E", []string{exact})
	c.call("POST", "topics/logs/records", markup, "Content-Type: text/plain").is(200)
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)

	policy := c.call("GET", "/console/", nil).header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe-") {
		t.Fatalf("the policy is %q", policy)
	}
	b.signIn(consoleURL("topics/logs"), c.token)
	b.sees("td pre", exact)
	b.until(`all("td pre").some((e) => e.textContent === %s)`, markup)
	b.sees("td", "<i>k</i>")
	b.until(noMarkup)
	b.fill("query", markup)
	b.press("Search")
	b.sees("pre.error", markup)
	b.until(noMarkup)

	// No name may hold markup, but the refusal quotes it, as does the page for a name in the address.
	b.press("Keys")
	b.press("Create key")
	b.fill("name", markup)
	b.press("Create")
	b.sees(".error", markup)
	b.until(noMarkup)
	b.until(`location.hash = "/topics/" + encodeURIComponent("<img src=x>")`)
	b.sees(".error", "<img src=x>")
	b.until(noMarkup)

	b.press("Consumer groups")
	b.press("g")
	b.press("Consumption Dial Test")
	b.sees("td pre", exact)
	b.until(noMarkup)
}

func TestConsoleForTheOperator(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	b.signIn(shared.urls.Load().Internal+"/console/#/tenants/"+c.tenant, operator(t, shared).token)
	b.press("Quotas")
	b.fill("groups", "7")
	b.press("Save")
	b.seesFigure("Groups", "7")
	b.press("Suspend")
	b.sees("h2", "Suspend "+c.tenant)
	c.call("GET", "topics", nil).is(200)
	b.press("Suspend")
	b.sees(".badge", "suspended")
	eventually(t, "the tenant is refused", func() bool { return c.call("GET", "topics", nil).status == 403 })

	b.press("Tenants")
	b.press("Onboard a tenant")
	b.fill("name", c.tenant+"-b")
	b.fill("topics", "3")
	b.press("Onboard")
	b.sees("dialog pre", "wk_")
	token, err := evaluate[string](b, `document.querySelector("dialog pre").textContent`)
	must(t, err)
	account := decode[struct{ Quotas struct{ Topics int } }](c.as(token).call("GET", "/v1/tenant", nil), 200)
	equal(t, "the quota of topics", account.Quotas.Topics, 3)
}

func TestAnotherSiteChangesNothing(t *testing.T) {
	c := newTenant(t)
	b := newTab(t, "status of 40") // refusals, and the other site's missing icon
	c.createTopic("logs", 1)
	gateway := shared.urls.Load().Public
	records := gateway + defaultLogset + "/topics/logs/records"
	b.signIn(consoleURL("topics"), c.token)

	// The browser keeps Basic credentials that it has once used, and they suffice for a form of the gateway's own origin.
	b.visit(strings.Replace(gateway, "://", "://"+c.token+"@", 1) + "/v1/regions")
	b.visit(gateway + "/v1/regions")
	const submit = `{
		const form = Object.assign(document.createElement("form"), {method: "POST", action: %s, enctype: "text/plain"});
		form.append(Object.assign(document.createElement("input"), {name: "a", value: "b"}));
		document.body.append(form);
		form.submit();
	}`
	b.until(`(() => {`+submit+` return true})()`, records)
	b.sees("body", "first_offset")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><title>Another site</title><body>")
	}))
	defer other.Close()
	for _, site := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		b.visit(site)
		b.until(`(() => {`+submit+` return true})()`, records)
		b.sees("body", "a page of another site may change nothing")
	}
	equal(t, "records, of which the gateway's own origin wrote one", len(c.stored("logs")), 1)
}

func TestConsoleWithALargeGroup(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 500)
	for i := range 100 {
		c.join("g", fmt.Sprintf("worker-%03d", i))
	}
	b.signIn(consoleURL("groups/g"), c.token)
	b.until(`all(".holder").length === 100 && all(".chip").length === 500`)
	// What is drawn at each update is bounded, which is what keeps the page responsive.
	b.until(`all("tbody tr").length <= 35 && all("*").length < 3200`)

	c.writeTo(437, numbered(1, 7))
	b.sees("tbody tr:first-child", "logs/437")
	b.fill("search", "worker-042")
	b.until(`all(".holder").length === 1 && all("tr").filter((e) => e.cells[1].textContent === "worker-042").length === 5`)
	b.press("Remove worker-042")
	b.press("Remove")
	b.seesFigure("Consumers", "99")

	b.fill("search", "")
	b.do("narrowing the window", chromedp.EmulateViewport(375, 700))
	b.until(`innerWidth === 375 && document.documentElement.scrollWidth <= innerWidth`)
}

func TestConsoleChangesATopic(t *testing.T) {
	c := newTenant(t)
	b := newTab(t, "status of 404") // The page may ask for its topic just as that is deleted.
	c.createTopic("logs", 1)
	b.signIn(consoleURL("topics/logs"), c.token)
	b.press("Split partition 1")
	b.press("Split")
	b.seesFigure("Partitions", "2")
	b.press("Merge partition 1")
	b.press("Merge")
	b.sees(".badge", "read-only")
	b.press("Retention")
	b.fill("keep", "2")
	b.press("Save")
	b.seesFigure("Retention", "2 d")
	b.press("Canary")
	b.fill("percent", "10")
	b.press("Save")
	b.sees(".badge", "canary")
	b.press("End canary")
	b.press("End canary")
	b.seesFigure("Partitions", "1")
	b.press("Delete")
	b.press("Delete topic")
	b.sees(".empty", "weir topic create")
}
