package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
)

// loadPublic compiles a tree's packages that an outside program can import, and returns their types.
func loadPublic(tree string) ([]*types.Package, error) {
	libraries, err := goList(tree, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")
	if err != nil {
		return nil, err
	}
	var public []string
	for path := range strings.FieldsSeq(libraries) {
		if !isInternal(path) {
			public = append(public, path)
		}
	}
	listed, err := goList(tree, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...)
	if err != nil {
		return nil, err
	}
	compiled := map[string]string{}
	for line := range strings.SplitSeq(listed, "\n") {
		path, file, _ := strings.Cut(line, " ")
		compiled[path] = file
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	var packages []*types.Package
	for _, path := range public {
		p, err := loader.Import(path)
		if err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func goList(tree string, args ...string) (string, error) {
	cmd := exec.Command("go", append([]string{"list", "-buildvcs=false"}, args...)...)
	cmd.Dir = tree
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go list in %s: %w", tree, err)
	}
	return string(out), nil
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }
