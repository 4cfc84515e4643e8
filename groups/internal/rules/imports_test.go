package rules

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weir/weir/"

// The rules use only the number and key types of record. Its frames need net.Buffers and zstd, which import context, so
// the standard library and that one module are excused.
func TestNothingThatTheRulesImportIsAStoreOrUsesAContext(t *testing.T) {
	allowed := []string{
		"groups/internal/rules", "internal/groupstate", "internal/api", "internal/record", "internal/codec/jsonscan", "internal/codec/wire",
		"internal/codec/zstdframe",
	}
	format := `{{if not .Standard}}{{.ImportPath}} {{join .Imports " "}}{{end}}`
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, ".").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list gave %q, %v", out, err)
	}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		if strings.HasPrefix(words[0], "github.com/klauspost/compress") {
			continue
		}
		if !slices.Contains(allowed, strings.TrimPrefix(words[0], module)) {
			t.Errorf("the rules depend on %s, which is not known to be pure", words[0])
		}
		if slices.Contains(words[1:], "context") {
			t.Errorf("%s imports context", words[0])
		}
	}
}

func TestTheRulesReadNoClock(t *testing.T) {
	clocks := []string{
		"record.Now", "time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc", "time.Tick",
		"time.NewTimer", "time.NewTicker",
	}
	paths, err := filepath.Glob("*.go")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no source: %v", err)
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			selector, ok := node.(*ast.SelectorExpr)
			if !ok {
				continue
			}
			if pkg, ok := selector.X.(*ast.Ident); ok && slices.Contains(clocks, pkg.Name+"."+selector.Sel.Name) {
				t.Errorf("%s uses %s.%s; take the time from Input.Now", path, pkg.Name, selector.Sel.Name)
			}
		}
	}
}
