package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/s3kit"
)

type alertRule struct{ Alert, Expr string }

func alertRules(t *testing.T) (rules []alertRule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []alertRule } }
	must(t, yaml.Unmarshal([]byte(readPage(t, "deploy/alerts.yml")), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	equal(t, "there are rules", len(rules) > 0, true)
	return rules
}

// dashboardQueries returns the panels' queries, with Grafana's variables filled in.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr string }
			Panels      []any
		}
	}
	must(t, json.Unmarshal([]byte(readPage(t, "deploy/dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$job", "weir", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		equal(t, "panels that are folded into "+panel.Title, len(panel.Panels), 0)
		equal(t, panel.Title+" has a query", len(panel.Targets) > 0, panel.Type != "row")
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	equal(t, "there are queries", len(queries) > 0, true)
	return queries
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testkit.Program(t, "promtool"), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestMonitoringRulesPassTheirTests(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "rules", "--lint-fatal", "../deploy/alerts.yml")
	promtool(t, "test", "rules", "../deploy/alerts_test.yml")
}

func TestMonitoringRulesAreEachTestedAndExplained(t *testing.T) {
	t.Parallel()
	tests, page := readPage(t, "deploy/alerts_test.yml"), readPage(t, "docs/monitoring.md")
	for _, rule := range alertRules(t) {
		// A case that expects no alert is on one line.
		equal(t, "a test makes "+rule.Alert+" fire", strings.Contains(tests, "alertname: "+rule.Alert+"\n"), true)
		equal(t, "the manual explains "+rule.Alert, strings.Contains(page, "`"+rule.Alert+"`"), true)
	}
}

// promtool parses a query only as part of a rule.
func TestMonitoringDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	var rules []object
	for _, query := range dashboardQueries(t) {
		equal(t, "an unknown variable is in "+query, strings.Contains(query, "$"), false)
		rules = append(rules, object{"record": "panel", "expr": query})
	}
	text, err := yaml.Marshal(object{"groups": []object{{"name": "dashboard", "rules": rules}}})
	must(t, err)
	file := filepath.Join(t.TempDir(), "dashboard.yml")
	must(t, os.WriteFile(file, text, 0o600))
	promtool(t, "check", "rules", "--lint", "none", file)
}

var (
	// Matchers, ranges, lists of labels, functions and operators.
	notAMetric = regexp.MustCompile(`\{[^}]*\}|\[[^\]]*\]|(\w+\s+)?\b(by|without|on|ignoring)\s*\([^)]*\)|\w+\(|\b(and|or|unless|bool)\b`)
	metricName = regexp.MustCompile(`\b[a-zA-Z_][\w:]*`)
)

func metricsIn(query string) []string {
	return metricName.FindAllString(notAMetric.ReplaceAllString(query, " "), -1)
}

func TestMonitoringFindsTheMetricsOfAQuery(t *testing.T) {
	t.Parallel()
	got := metricsIn(`max by (job, node) (rate(wier_typo{job="weir"}[5m])) > 0.1 unless absent(up) or weir_b`)
	equal(t, "the metrics", strings.Join(got, " "), "wier_typo up weir_b")
}

func TestMonitoringNamesOnlyMetricsThatExist(t *testing.T) {
	t.Parallel()
	// Some series exist only with a bucket, and some only while a group lags.
	s3 := s3kit.Start(t)
	server := bucketNode(t, s3, bucketArgs(s3, "p")...)
	server.start()
	awaitManifest(t, server)
	c := onboard(t, server)
	c.createTopic("logs", 1)
	c.writeTo(1, numbered(1, 3))
	c.join("g", "a")
	var scraped string
	eventually(t, "a scrape has the group's lag and a healthy cluster", func() bool {
		scraped = string(operator(t, server).call("GET", "/metrics", nil).body)
		return strings.Contains(scraped, "\nweir_partition_lag_records{") && strings.Contains(scraped, "\nweir_cluster_healthy 1\n")
	})
	series := regexp.MustCompile(`(?m)^\w+`).FindAllString(scraped, -1)
	series = append(series, "up") // Prometheus makes it.

	queries := dashboardQueries(t)
	for _, rule := range alertRules(t) {
		queries = append(queries, rule.Expr)
	}
	for _, query := range queries {
		for _, name := range metricsIn(query) {
			if !slices.Contains(series, name) {
				t.Errorf("%s is not exported, but is in %s", name, query)
			}
		}
	}

	weirMetric := regexp.MustCompile(`weir_\w+`)
	documented := weirMetric.FindAllString(readPage(t, "docs/monitoring.md"), -1)
	for _, name := range append(documented, "go_goroutines") {
		if !strings.Contains(scraped, "# TYPE "+name+" ") {
			t.Errorf("docs/monitoring.md names %s, which is not exported", name)
		}
	}
	for _, exported := range regexp.MustCompile(`# TYPE (weir_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !slices.Contains(documented, exported[1]) {
			t.Errorf("docs/monitoring.md lacks %s", exported[1])
		}
	}
}
