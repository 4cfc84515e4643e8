package state

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// impurities lists what in a file could make two gateways disagree: a clock, a store, chance or a goroutine.
func impurities(t *testing.T, name string, source any) (found []string) {
	t.Helper()
	imports := []string{"bytes", "cmp", "encoding/binary", "errors", "fmt", "iter", "maps", "math", "slices", "sort", "strings", "time", "codec/wire", "record"}
	spans := []string{"Duration", "Millisecond", "Second", "Minute", "Hour"}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.ImportSpec:
			path := strings.TrimPrefix(strings.Trim(n.Path.Value, `"`), "github.com/weir/weir/internal/")
			if !slices.Contains(imports, path) || n.Name != nil {
				found = append(found, path)
			}
		case *ast.GoStmt, *ast.ChanType:
			found = append(found, "concurrency")
		case *ast.SelectorExpr:
			owner, named := n.X.(*ast.Ident)
			if named && (owner.Name == "time" && !slices.Contains(spans, n.Sel.Name) || n.Sel.Name == "Now") {
				found = append(found, owner.Name+"."+n.Sel.Name)
			}
		}
	}
	return found
}

func TestThePackageStaysPure(t *testing.T) {
	t.Parallel()
	planted := `package p; import "os"; func f() { go g(record.Now(), time.Since(t), time.Hour) }`
	same(t, "what is found in a planted file", impurities(t, "planted.go", planted), []string{"os", "concurrency", "record.Now", "time.Since"})
	names, err := filepath.Glob("*.go")
	if err != nil || len(names) == 0 {
		t.Fatalf("found the files %v: %v", names, err)
	}
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			same(t, "what is impure in "+name, impurities(t, name, nil), []string{})
		}
	}
}
