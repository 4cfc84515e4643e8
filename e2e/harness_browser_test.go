package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/weir/weir/internal/testkit"
)

// browser is one Chromium, which the first test that needs it starts.
var browser struct {
	once sync.Once
	ctx  context.Context
	stop context.CancelFunc
	err  error
}

func startBrowser(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.WSURLReadTimeout(patience), chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	browser.ctx, browser.stop = ctx, func() { cancel(); release() }
	browser.err = chromedp.Do(ctx)
}

func closeBrowser() {
	if browser.stop != nil {
		browser.stop()
	}
}

// tab is a window of the browser, with storage and credentials of its own.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab opens a window. Anything in its console fails the test, unless it mentions one of expected.
func newTab(t *testing.T, expected ...string) *tab {
	t.Helper()
	path := testkit.Program(t, "chromium")
	browser.once.Do(func() { startBrowser(path) })
	must(t, browser.err)
	ctx, cancel := chromedp.NewContext(browser.ctx, chromedp.WithNewBrowserContext())
	var reader sync.WaitGroup
	t.Cleanup(func() { cancel(); reader.Wait() })
	must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	reader.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type != chromedp.ConsoleDebug && !slices.ContainsFunc(expected, func(s string) bool { return strings.Contains(m.Text, s) }) {
				t.Errorf("the browser's console has %s: %s (%s)", m.Type, m.Text, m.URL)
			}
		}
	})
	return &tab{t: t, ctx: ctx}
}

func (b *tab) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
}

func (b *tab) visit(url string) {
	b.t.Helper()
	b.do("visiting "+url, chromedp.Navigate(url))
}

func evaluate[T any](b *tab, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// until waits for an expression to hold. Each %s in it is an argument as JSON. all(selector) finds what a user can reach,
// which is only the dialog while one is open.
func (b *tab) until(expression string, args ...any) {
	b.t.Helper()
	for i, arg := range args {
		text, err := json.Marshal(arg)
		must(b.t, err)
		args[i] = text
	}
	expression = fmt.Sprintf(expression, args...)
	script := `(async () => {
		const all = (s) => [...([...document.querySelectorAll("dialog[open]")].at(-1) ?? document).querySelectorAll(s)].filter((e) => e.checkVisibility());
		return Boolean(` + expression + `);
	})()`
	var holds bool
	var err error
	if !poll(func() bool { holds, err = evaluate[bool](b, script); return holds }) {
		page, _ := evaluate[string](b, "document.body.innerText")
		b.t.Fatalf("waited in vain for %s (%v) on a page that says:\n%.3000s", expression, err, page)
	}
}

// sees waits for an element that holds some text.
func (b *tab) sees(selector, text string) {
	b.t.Helper()
	b.until(`all(%s).some((e) => e.textContent.includes(%s))`, selector, text)
}

func (b *tab) seesFigure(label, value string) {
	b.t.Helper()
	b.until(`all(".stats .card").some((e) => e.textContent === %s)`, label+value)
}

// press works a button or a link by keyboard.
func (b *tab) press(label string) {
	b.t.Helper()
	b.until(`all("a, button").some((e) => (e.ariaLabel ?? e.textContent) === %s && (e.focus(), document.activeElement === e))`, label)
	b.do("pressing "+label, chromedp.KeyEvent("\r"))
}

func (b *tab) fill(name, value string) {
	b.t.Helper()
	b.until(`all(%s).some((e) => (e.value = %s, e.dispatchEvent(new Event("input", {bubbles: true}))))`, "[name="+name+"]", value)
}

func (b *tab) signIn(url, token string) {
	b.t.Helper()
	b.visit(url)
	b.fill("token", token)
	b.press("Sign in")
	b.sees("button", "Sign out")
}

// intercept runs a script before each of the page's calls whose URL holds part. It has the call's url, init and send, and if it
// returns something, that is the reply.
func (b *tab) intercept(part, script string) {
	b.t.Helper()
	b.until(`window.fetch = ((inner) => async (url, init) => {
		const send = () => inner(url, init);
		return (url.includes(%s) && await (async () => {`+script+`})()) || send();
	})(window.fetch)`, part)
}

// choose picks from a list, as fill types.
func (b *tab) choose(name, value string) {
	b.t.Helper()
	b.until(`all(%s).some((e) => (e.value = %s) === e.value && e.dispatchEvent(new Event("change", {bubbles: true})))`, "[name="+name+"]", value)
}

// middleOf returns where an element is now.
func (b *tab) middleOf(selector string) (x, y float64) {
	b.t.Helper()
	b.until(`window.box = all(%s)[0]?.getBoundingClientRect()`, selector)
	at, err := evaluate[[2]float64](b, `[box.x + box.width / 2, box.y + box.height / 2]`)
	must(b.t, err)
	return at[0], at[1]
}

// download presses Download CSV, and returns what is saved under a name.
func (b *tab) download(name string) string {
	b.t.Helper()
	folder := b.t.TempDir()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	_, err := chromedp.CallBrowser(ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: folder, BrowserContextID: chromedp.FromContext(b.ctx).BrowserContextID,
	})
	must(b.t, err)
	b.press("Download CSV")
	var text []byte
	eventually(b.t, name+" is saved", func() bool {
		text, err = os.ReadFile(filepath.Join(folder, name))
		return err == nil && len(text) > 0
	})
	return string(text)
}

func consoleURL(page string) string { return shared.urls.Load().Public + "/console/#/" + page }
