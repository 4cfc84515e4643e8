package e2e

import (
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

func TestConsoleKeepsAButtonToItsRowWhenRowsMove(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 3)
	c.join("g", "worker-c")
	b.signIn(consoleURL("groups/g"), c.token)

	x, y := b.middleOf(`[aria-label="Remove worker-c"]`)
	b.do("pressing the mouse", chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	c.join("g", "worker-a")
	b.sees(".holder", "worker-a")
	b.until(`document.activeElement.ariaLabel === "Remove worker-c"`)
	x, y = b.middleOf(`[aria-label="Remove worker-a"]`)
	b.do("releasing it", chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.do("pressing Enter", chromedp.KeyEvent("\r"))
	b.sees("dialog h2", "Remove worker-c?")
}

func TestConsoleKeepsAChoiceWhenItsListGrows(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	const logsets = "/v1/regions/local/logsets"
	c.call("POST", logsets, object{"name": "prod"}).is(201)
	c.call("POST", logsets, object{"name": "qa"}).is(201)
	b.signIn(consoleURL("topics"), c.token)
	b.sees("select", "prod")
	b.choose("logset", "qa") // An option that was once chosen no longer follows its selected attribute.
	b.until(`location.hash.includes("logset=qa")`)
	b.choose("logset", "prod")
	b.press("Create topic")
	c.call("POST", logsets, object{"name": "dev"}).is(201)
	b.fill("name", "logs")
	b.press("Create") // after which every list is read again
	b.sees("select", "dev")
	b.until(`all("[name=logset]")[0].value === "prod"`)
}

func TestConsoleTakesADoubleClickAsOne(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 5))
	c.call("POST", "groups", object{"name": "g", "topic_ids": "logs", "offset_start_time": "begin"}).is(201)
	b.signIn(consoleURL("groups/g"), c.token)
	click := func(count int) {
		x, y := b.middleOf(".actions .primary")
		b.do("clicking", chromedp.MouseClickXY(x, y, chromedp.ClickCount(count)))
	}
	b.press("Reset")
	b.fill("to", "end")
	click(1)
	b.sees("p", "5 skipped")
	click(2)
	b.sees("button", "Reset now")
	equal(t, "the lag", c.group("g").Partitions[0].Lag, 5)
	click(1)
	b.seesFigure("Lag", "0")
}

func TestConsoleWritesARecordThatWasEditedAfterALostReply(t *testing.T) {
	c := newTenant(t)
	b := newTab(t)
	c.createTopic("logs", 1)
	b.signIn(consoleURL("topics/logs"), c.token)
	b.intercept("/records", `if (init.method === "POST" && init.body.includes("hello")) {
		await send();
		window.lost = (window.lost ?? 0) + 1;
		throw new TypeError("lost");
	}`)
	b.press("Write a test record")
	for sent := range 2 {
		b.press("Write")
		b.until(`window.lost === %s && all(".error").length`, sent+1)
	}
	b.fill("body", `{"n":2}`)
	b.press("Write")
	b.seesFigure("Records", "2")
	equal(t, "the records", bodies(c.stored("logs")), []string{`{"level":"info","message":"hello"}`, `{"n":2}`})
}
