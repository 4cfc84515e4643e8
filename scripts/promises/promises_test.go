package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit"
)

// writeTree writes files into a new folder, with each old text replaced by the new one that follows it.
func writeTree(t *testing.T, files map[string]string, oldNew ...string) string {
	t.Helper()
	dir := t.TempDir()
	edit := strings.NewReplacer(oldNew...)
	for name, text := range files {
		path := filepath.Join(dir, edit.Replace(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(edit.Replace(text)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// expect wants an error that mentions the break, or none if there is no break.
func expect(t *testing.T, err error, broken string) {
	t.Helper()
	if broken == "" && err != nil || broken != "" && (err == nil || !strings.Contains(err.Error(), broken)) {
		t.Fatalf("want the break %q, got: %v", broken, err)
	}
}

func TestNames(t *testing.T) {
	module := map[string]string{
		"go.mod":                  "module m\ngo 1.26\n",
		"internal/broker/conn.go": "package broker\ntype Conn struct{}",
		"internal/api/api.go": "package api\ntype Page struct{ Limit int }\n" +
			"type Topic struct{ Name string `json:\"name\"` }\nfunc (Topic) Check() {}",
		"sdk/sdk.go": `package sdk
			import ("m/internal/api"; "m/internal/broker")
			type Topic = api.Topic
			type Assignor interface{ Assign() }
			const Most = 8
			func Open(*broker.Conn) {}
			func Create(topic Topic) {}
			func List(api.Page) {}`,
	}
	released := writeTree(t, module)
	for name, c := range map[string]struct{ old, new, broken string }{
		"a removed function":             {"func Create", "func create", "removed: m/sdk.Create"},
		"a removed, uncallable function": {"func Open", "func open", "removed: m/sdk.Open"},
		"a removed field":                {"Name string", "Title string", "removed: m/sdk.Topic.Name"},
		"a removed field, with no alias": {"Limit int", "", "removed: api.Page.Limit"},
		"a removed method":               {"Check()", "check()", "removed: m/sdk.Topic.Check"},
		"a pointer receiver":             {"(Topic) Check", "(*Topic) Check", "removed: m/sdk.Topic.Check on a value"},
		"a changed JSON key":             {`"name"`, `"title"`, "changed: m/sdk.Topic.Name in JSON"},
		"a changed signature":            {"topic Topic", "topic *Topic", "changed: m/sdk.Create"},
		"a changed constant":             {"= 8", "= 9", "changed: m/sdk.Most"},
		"a wider interface":              {"Assign()", "Assign(); Close()", "changed: m/sdk.Assignor"},
		"a changed, uncallable function": {"*broker.Conn", "*broker.Conn, int", ""},
		"a moved internal package":       {"internal/api", "internal/wire/api", ""},
		"a renamed parameter":            {"topic Topic", "t Topic", ""},
		"a new alias":                    {"const Most", "type A = api.Topic; const Most", ""},
		"a new field":                    {"Limit int", "Limit, Skip int", ""},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, checkNames(released, writeTree(t, module, c.old, c.new)), c.broken)
		})
	}
}

func TestAComparableTypeMayGainOnlyComparableFields(t *testing.T) {
	module := map[string]string{
		"go.mod":                  "module m\ngo 1.26\n",
		"internal/state/state.go": "package state\ntype Member struct{ Lease string }",
		"sdk/sdk.go":              "package sdk\nimport \"m/internal/state\"\ntype Member = state.Member",
	}
	released := writeTree(t, module)
	gaining := func(fields string) string {
		return writeTree(t, module, "Lease string }", "Lease string; Kafka Kafka }\ntype Kafka struct{ "+fields+" }")
	}
	expect(t, checkNames(released, gaining("ClientID string")), "")
	expect(t, checkNames(released, gaining("Topics []string")), "removed: m/sdk.Member as a comparable type")
}

func TestRoutes(t *testing.T) {
	oasdiff := testkit.OASDiff(t)
	spec, err := os.ReadFile("../../docs/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"docs/openapi.yaml": string(spec)}
	released := writeTree(t, files)
	expect(t, checkRoutes(oasdiff, released, released), "")
	expect(t, checkRoutes(oasdiff, released, writeTree(t, files, "/heartbeat:", "/pulse:")), "api-path-removed")
	expect(t, checkRoutes(oasdiff, released, writeTree(t, files, "enum: [invalid_argument,", "enum: [novel, invalid_argument,")), "")
	expect(t, checkRoutes(oasdiff, released, writeTree(t, files, "enum: [default, canary]", "enum: [default, canary, novel]")), "enum-value-added")
}

// wrapped returns a weir that is the released one, but for what a shell script does around it.
func wrapped(t *testing.T, script string) string {
	t.Helper()
	text := "#!/bin/sh\nPATH='" + os.Getenv("PATH") + "'\nweir='" + testkit.ReleasedWeir(t) + "'\n" + script
	return filepath.Join(writeTree(t, map[string]string{"weir": text}), "weir")
}

func TestCommands(t *testing.T) {
	released := testkit.ReleasedWeir(t)
	expect(t, checkCommands(released, released), "")
	err := checkCommands(released, wrapped(t, `"$weir" "$@" | sed -e '/^ *--dry-run/d' -e '/^  tail /d' -e s/:7481/:7482/`))
	expect(t, err, "removed: weir group reset --dry-run")
	expect(t, err, "removed: weir tail")
	expect(t, err, "changed: the default of weir serve --internal")
}

func TestSettings(t *testing.T) {
	source := map[string]string{"key.go": `os.Getenv("WEIR_KEY")`}
	released := version{writeTree(t, source), testkit.ReleasedWeir(t)}
	// This one ignores a variable, and takes two keys for unknown ones.
	today := version{writeTree(t, source, "WEIR_KEY", "WEIR_TOKEN"), wrapped(t, `
		unset WEIR_TLS_CERT
		key=$(grep -so 'trusted-proxies\|currency' weir.yaml) || exec "$weir" "$@"
		sed "s/$key/no-such-key/" weir.yaml >edited && mv edited weir.yaml
		"$weir" "$@" 2>&1 | sed "s/no-such-key/$key/g"
		exit 1`)}
	expect(t, checkSettings(released, today), strings.Join([]string{
		"removed: file key plans.p.currency",
		"removed: file key trusted-proxies",
		"removed: variable WEIR_KEY",
		"removed: variable WEIR_TLS_CERT of weir serve",
	}, "\n"))
}
