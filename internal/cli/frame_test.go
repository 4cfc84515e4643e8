package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExampleThatParsesAndAScript(t *testing.T) {
	paths, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var scripts []byte
	for _, path := range paths {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		scripts = append(scripts, script...)
	}
	word, call := regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`), regexp.MustCompile(`\bweir ((?:'[^']*'|"[^"]*"|[^|<>)#\n])*)`)
	walk(rootCommand(), func(cmd *cobra.Command) {
		name := cmd.CommandPath()
		if cmd.Short == "" || !strings.Contains(cmd.Example, name) {
			t.Errorf("%s has no summary, or no example of itself", name)
		}
		if !regexp.MustCompile(`(?m)^[^#\n]*\b` + name + `\b`).Match(scripts) {
			t.Errorf("no script runs %s", name)
		}
		for _, example := range call.FindAllStringSubmatch(cmd.Example, -1) {
			found, rest, err := rootCommand().Find(word.FindAllString(example[1], -1))
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil {
				err = errors.Join(found.ValidateArgs(found.Flags().Args()), found.ValidateRequiredFlags(), found.ValidateFlagGroups())
			}
			if err != nil {
				t.Errorf("the example %q: %v", example[0], err)
			}
		}
	})
}

func TestMoments(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]time.Time{
		"now": now, "10m": now.Add(-10 * time.Minute), "-1.5h": now.Add(-90 * time.Minute), "1d12h": now.Add(-36 * time.Hour),
		"2026-03-10": now.Add(-12 * time.Hour), "2026-03-10 11:30": now.Add(-30 * time.Minute), "2026-03-10T11:59:59": now.Add(-time.Second),
		"2026-03-10T10:00:00Z": now, "1773136800": now, "1773136800000": now, "999999999999d": time.UnixMilli(1),
	} {
		moment, err := api.ParseMoment("--from", text, now)
		if got, _ := moment.Time(""); err != nil || int64(got) != want.UnixMilli() {
			t.Errorf("%s gave %q, %v; want %d", text, moment, err, want.UnixMilli())
		}
	}
	for _, text := range []string{"soon", "+10m", "1d-1h", "1d1", "2026-13-01", "d"} {
		if moment, err := api.ParseMoment("--from", text, now); exitStatus(err) != exitUsage {
			t.Errorf("%s gave %q, %v; want a refusal", text, moment, err)
		}
	}
}

func TestTextCannotDriveATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"naïve\t日本 \ufffd": "naïve\t日本 \ufffd", "\x1b[2J\r\n": `\u001b[2J\u000d\n`, "\u009b\x9b\x7f": `\u009b\x9b\u007f`, "a\u202eb": `a\u202eb`,
	} {
		if got := safe(text); got != want {
			t.Errorf("safe(%q) = %q, want %q", text, got, want)
		}
	}
	const text = "\x1b\u009b\u202e\n<"
	var out bytes.Buffer
	var back []string
	if err := errors.Join(printJSON(&out, []string{text}), json.Unmarshal(out.Bytes(), &back)); err != nil || back[0] != text ||
		strings.ContainsAny(out.String(), "\x1b\u009b\u202e") {
		t.Errorf("printed %q, %v", &out, err)
	}
}

func TestAnOperatorTokenThatWasOnlyFoundStaysOnThisMachine(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("WEIR_OPERATOR_TOKEN", "")
	if err := errors.Join(os.Mkdir("weir-data", 0o700), os.WriteFile("weir-data/operator-token", []byte("found\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for link, want := range map[operatorLink]string{
		{endpoint: defaultInternalEndpoint}:                   "found",
		{endpoint: "https://weir.invalid"}:                    "",
		{endpoint: "https://weir.invalid", data: "weir-data"}: "found",
	} {
		if token, err := link.token(); token != want || (err == nil) != (want != "") {
			t.Errorf("%+v gave %q, %v; want %q", link, token, err, want)
		}
	}
}
