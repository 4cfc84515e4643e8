package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// sectionKeys are the released keys that only the file has, by their section. No help lists them. A release that adds
// some adds them here.
var sectionKeys = map[string]string{
	"control":                     natsKeys,
	"region-settings.local":       natsKeys + " redis public-endpoint internal-endpoint",
	"other-regions.far":           "public-endpoint internal-endpoint",
	"plans.p":                     "quotas prices currency region-prices",
	"plans.p.quotas":              "write_bytes_per_second read_bytes_per_second requests_per_second storage_bytes partitions groups",
	"plans.p.prices":              meterKeys,
	"plans.p.region-prices.local": meterKeys,
}

const (
	natsKeys  = "nats nats-creds nats-tls-ca nats-tls-cert nats-tls-key nats-replicas"
	meterKeys = "write_bytes read_bytes_public read_bytes_internal requests storage_byte_hours partition_hours"
	// badValue is no valid folder, address, name, number or secret.
	badValue = "/dev/null/?"
)

var (
	quotedVariable = regexp.MustCompile(`"(WEIR_[A-Z_]+)"`)
	logLine        = regexp.MustCompile(`(?m)^\{"time".*\n`)
)

func checkSettings(released, today version) error {
	before, err := findSettings(released)
	if err != nil {
		return err
	}
	for section, keys := range sectionKeys {
		for key := range strings.FieldsSeq(keys) {
			if _, ok := before["file key "+section+"."+key]; !ok {
				return fmt.Errorf("the release does not read %s.%s; correct sectionKeys", section, key)
			}
		}
	}
	now, err := findSettings(today)
	if err != nil {
		return err
	}
	return compare("settings", before, now)
}

// findSettings tries each variable and file key on `weir serve`, so it does not depend on how they are loaded.
func findSettings(v version) (promises, error) {
	variables, err := namedVariables(v.tree)
	if err != nil {
		return nil, err
	}
	found := promises{}
	for _, name := range variables {
		found["variable "+name] = anyForm // Those of the other commands cannot be tried without a server.
	}
	help, err := readHelp(v.binary, "serve")
	if err != nil {
		return nil, err
	}
	p := &prober{binary: v.binary, unknown: map[string]string{}}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		key := strings.TrimPrefix(match[2], "--")
		variables = append(variables, "WEIR_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_")))
		for _, spelling := range []string{key, strings.ReplaceAll(key, "-", "_")} {
			if p.knowsKey("", spelling, badValue) {
				found["file key "+spelling] = anyForm
			}
		}
	}
	for section, keys := range sectionKeys {
		for key := range strings.FieldsSeq(keys) {
			if p.knowsKey(section, key, "1") {
				found["file key "+section+"."+key] = anyForm
			}
		}
	}
	usual := p.refusal("")
	if again := p.refusal("", "WEIR_NO_SUCH_VARIABLE="+badValue); p.err == nil && again != usual {
		return nil, fmt.Errorf("the refusal changes from run to run, so it tells nothing of a setting:\n%s%s", usual, again)
	}
	for _, name := range variables {
		if p.refusal("", name+"="+badValue) != usual {
			found["variable "+name+" of weir serve"] = anyForm
		}
	}
	return found, p.err
}

// namedVariables returns the variables that the product's source names in full.
func namedVariables(tree string) (names []string, err error) {
	files := os.DirFS(tree)
	err = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "bench", "node_modules", "scripts", "testkit"}, entry.Name()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			source, err := fs.ReadFile(files, path)
			for _, match := range quotedVariable.FindAllSubmatch(source, -1) {
				names = append(names, string(match[1]))
			}
			return err
		}
		return nil
	})
	return names, err
}

// prober runs `weir serve` where it cannot start, and reads from the refusal what it made of a setting.
type prober struct {
	binary  string
	unknown map[string]string // the refusal of a made-up key, by section
	err     error             // after the first, it runs nothing
}

// knowsKey reports whether a key is treated differently from a made-up one in the same section.
func (p *prober) knowsKey(section, key, value string) bool {
	const madeUp = "no-such-key"
	file := func(key string) string {
		parents := strings.Fields(strings.ReplaceAll(section, ".", " "))
		opening := "{" + strings.Join(append(parents, key), ": {")
		return fmt.Sprintf("%s: %q%s", opening, value, strings.Repeat("}", len(parents)+1))
	}
	if p.unknown[section] == "" {
		p.unknown[section] = p.refusal(file(madeUp))
	}
	return p.refusal(file(key)) != strings.ReplaceAll(p.unknown[section], madeUp, key)
}

func (p *prober) refusal(config string, variables ...string) string {
	if p.err != nil {
		return ""
	}
	dir, err := os.MkdirTemp("", "weir-promises-")
	if err != nil {
		p.err = err
		return ""
	}
	defer os.RemoveAll(dir)
	// A file in the data folder's place stops the server before it listens or connects.
	p.err = errors.Join(
		os.WriteFile(filepath.Join(dir, "weir-data"), nil, 0o600),
		os.WriteFile(filepath.Join(dir, "weir.yaml"), []byte(config), 0o600),
	)
	if p.err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.binary, "serve")
	if config != "" {
		cmd.Args = append(cmd.Args, "--config", "weir.yaml")
	}
	cmd.Dir = dir
	cmd.Env = append([]string{"HOME=" + dir}, variables...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() <= 0 {
		p.err = errors.Join(fmt.Errorf("%s serve did not refuse to start: %s", p.binary, out), err)
	}
	return strings.ReplaceAll(logLine.ReplaceAllString(string(out), ""), dir, "")
}
