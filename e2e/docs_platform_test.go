package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDocsPlatformGoesFromSignUpToTheLastInvoice(t *testing.T) {
	r := newPageReader(t, "docs/platform.md")
	r.succeeded(r.shell.Run())
	file := func(name string) string {
		text, err := os.ReadFile(filepath.Join(r.shell.Dir, name))
		must(t, err)
		return string(text)
	}
	equal(t, "whether the read-only tenant's write was refused", strings.Contains(r.out.String(), "refused with status 3\n"), true)
	equal(t, "times that the returning customer finds its record", strings.Count(r.out.String(), bigID+"\n"), 1)
	equal(t, "whether the month's invoices name the customer", strings.Contains(file("invoices.csv"), ",cus_1042\n"), true)
	equal(t, "whether the month's usage has its topic", strings.Contains(file("usage.csv"), ",app-logs,"), true)

	var last struct {
		Tenant  string
		Deleted bool
		Lines   []json.RawMessage
	}
	must(t, json.Unmarshal([]byte(file("last-invoice.json")), &last))
	if last.Tenant != "acme" || !last.Deleted || len(last.Lines) == 0 {
		t.Errorf("the last invoice is %s", file("last-invoice.json"))
	}
}
