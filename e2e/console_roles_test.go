package e2e

import (
	"strings"
	"testing"
)

// secret returns the key or token that a dialog shows once, and closes the dialog.
func (b *tab) secret() string {
	b.t.Helper()
	b.sees("h2", "now")
	b.until(`document.activeElement.textContent === "Copy"`) // A second Enter must not close it.
	text, err := evaluate[string](b, `document.querySelector("dialog pre").textContent`)
	must(b.t, err)
	b.press("Close")
	return text
}

// offersOnly waits until the page has these buttons and no others, apart from Sign out and Copy.
func (b *tab) offersOnly(labels ...string) {
	b.t.Helper()
	b.until(`all("main button").map((e) => e.textContent).filter((label) => label !== "Copy").join() === %s`, strings.Join(labels, ","))
}

func TestConsoleChangesPlansOperatorsAndATenant(t *testing.T) {
	t.Parallel()
	server := serve(t)
	c, admin := onboard(t, server), operator(t, server)
	b := newTab(t, offline)
	console := server.urls.Load().Internal + "/console/#/"
	b.signIn(console+"plans", admin.token)
	b.press("Create plan")
	b.fill("name", "pro")
	b.fill("price_requests", "0.5")
	b.fill("topics", "4")
	b.press("Save")
	b.press("Change pro")
	b.fill("groups", "6")
	b.press("Save")
	b.sees("tr", "proGroups 6, Topics 4Million requests 0.5")

	b.visit(console + "tenants/" + c.tenant)
	b.press("Plan and networks")
	b.fill("plan", "pro")
	b.fill("spend", "20")
	b.fill("cidrs", "192.0.2.0/33")
	b.press("Save")
	b.sees(".error", `Allowed addresses holds "192.0.2.0/33"`)
	b.fill("cidrs", "127.0.0.0/8")
	b.press("Save")
	b.seesFigure("Topics", "4")
	b.press("Plan and networks")
	b.until(`all("[name=spend]")[0]?.value === "20" && all("[name=cidrs]")[0].value === "127.0.0.0/8"`)
	b.fill("spend", "")
	b.fill("cidrs", "")
	b.fill("plan", "default")
	b.press("Save")
	b.sees("p", "plan default")
	saved := decode[object](admin.call("GET", "/v1/tenants/"+c.tenant, nil), 200)
	equal(t, "what was emptied", []any{saved["spend_limit"], saved["allowed_cidrs"]}, []any{nil, nil})

	b.press("Suspend")
	b.sees("h2", "Suspend "+c.tenant)
	b.press("Suspend")
	b.sees(".badge", "suspended")
	b.press("Make read-only")
	b.sees("p", "This ends its suspension")
	b.press("Make read-only")
	b.sees(".badge", "read-only")
	c.call("POST", "topics", object{"name": "logs"}).refused(403, "tenant_read_only")

	b.press("Plans")
	b.press("Delete pro")
	b.press("Delete plan")
	b.until(`all("tbody tr").length === 1`)

	b.press("Operators")
	b.press("Add an operator")
	b.fill("name", "on-call")
	b.press("Add")
	viewer := newTab(t, offline)
	viewer.signIn(console, b.secret())
	for page, text := range map[string]string{"tenants": c.tenant, "plans": "The defaults", "operators": "on-call"} {
		viewer.visit(console + page)
		viewer.sees("td", text)
		viewer.offersOnly()
	}
	viewer.visit(console + "tenants/" + c.tenant)
	viewer.sees("td", "wk_")
	viewer.offersOnly("Download CSV")
	b.press("Remove on-call")
	b.press("Remove")
	viewer.sees(".error", "signed out")
}

func TestConsoleWithKeysForSomeTopics(t *testing.T) {
	c := newTenant(t)
	b := newTab(t) // A refused call would fail the test.
	c.createTopic("app-web", 1)
	c.createTopic("payroll", 1)
	b.signIn(consoleURL("keys"), c.token)
	b.press("Create key")
	b.fill("topics", "app-*")
	b.until(`all("[value=admin]").some((box) => (box.click(), box.checked))`)
	b.press("Create")
	limited := b.secret()
	b.press("Sign out")

	b.signIn(consoleURL("keys"), limited)
	b.press("Create key")
	b.fill("name", "shipper")
	b.fill("expires", "2099-01-02T03:04")
	b.press("Create")
	writer := b.secret()
	b.fill("search", "ship")
	b.until(`all("tbody tr").length === 1 && !all("nav a").some((e) => ["Account", "Usage"].includes(e.textContent))`)
	b.sees("tr", "shipperwritetopics app-*")
	b.sees("td", "2099-01-02 03:04")
	b.press("Sign out")

	b.signIn(consoleURL("topics"), writer)
	b.until(`all("tbody tr").length === 1`)
	b.offersOnly()
	b.press("app-web")
	b.offersOnly("Write a test record")
	b.press("Write a test record")
	b.press("Write")
	b.seesFigure("Records", "1")
}

func TestConsoleShowsAndSavesAMonthInTwoCurrencies(t *testing.T) {
	t.Parallel()
	month, server := thisMonth(t), serve(t)
	c, admin := onboard(t, server), operator(t, server)
	c.createTopic("logs", 1)
	for _, currency := range []string{"USD", "EUR"} {
		admin.call("PUT", "/v1/plans/"+currency, object{"currency": currency, "prices": perRequest(10)}).is(200)
		admin.call("PATCH", "/v1/tenants/"+c.tenant, object{"plan": currency}).is(200)
		c.makeRequests(3)
	}
	b := newTab(t, offline)
	console := server.urls.Load().Internal + "/console/#/"
	b.signIn(console+"tenants/"+c.tenant, admin.token)
	b.sees("small", "EUR and USD")
	b.fill("currency", "usd")
	b.press("Show")
	b.sees("h2", " USD")
	saved := b.download("invoice-" + c.tenant + "-" + month + "-USD.csv")
	equal(t, "the currencies of one invoice", []bool{strings.Contains(saved, ",USD"), strings.Contains(saved, ",EUR")}, []bool{true, false})

	b.press("Invoices")
	b.sees("tbody tr:first-child", "0.30 EUR")
	saved = b.download("invoices-" + month + ".csv")
	equal(t, "the currencies of all", []bool{strings.Contains(saved, ",USD"), strings.Contains(saved, ",EUR")}, []bool{true, true})
	b.press(c.tenant)
	b.sees("h2", "0.30 EUR")
	b.until(`all("[name=month]").some((e) => (e.selectedIndex = 1, e.dispatchEvent(new Event("change"))))`)
	b.until(`location.hash.includes("month=") && !location.hash.includes("currency=")`)
}
