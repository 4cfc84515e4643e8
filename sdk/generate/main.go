// Command generate writes the admin calls of the Python and TypeScript SDKs from docs/openapi.yaml. Run it with go generate ./sdk/....
package main

//go:generate go run .

import (
	"bytes"
	"embed"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"
)

const description = "../../docs/openapi.yaml"

//go:embed *.tmpl
var templates embed.FS

// outputs has the file that each template makes.
var outputs = map[string]string{"admin.py.tmpl": "../python/src/weir/_admin.py", "admin.ts.tmpl": "../typescript/src/admin.ts"}

// notAdmin lists the calls that the SDKs make in their own ways, and those whose bodies or replies are not one JSON value.
var notAdmin = strings.Fields(`register leave fetch commit heartbeat claim release write read search exportLogs dialTest
	health readiness metrics profile backUp restore restoreFromBucket`)

// call is one operation of the API.
type call struct {
	Name, Summary, Method string
	// Path has {name} for each argument. It is below the logset's if InLogset is set, and otherwise whole or below the region's.
	Path      string
	InLogset  bool
	Arguments []string
	HasBody   bool
}

var (
	argument = regexp.MustCompile(`\{(\w+)\}`)
	capital  = regexp.MustCompile(`[A-Z]`)
)

func main() {
	for name, path := range outputs {
		text, err := render(name)
		if err == nil {
			err = os.WriteFile(path, text, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func render(name string) ([]byte, error) {
	calls, err := readCalls()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", description, err)
	}
	t, err := template.New(name).Funcs(template.FuncMap{
		"snakeCase": func(name string) string { return strings.ToLower(capital.ReplaceAllString(name, "_$0")) },
		"fill":      func(path, replacement string) string { return argument.ReplaceAllString(path, replacement) },
	}).ParseFS(templates, name)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, calls)
	return out.Bytes(), err
}

func readCalls() (calls []call, err error) {
	type operation struct {
		ID      string `yaml:"operationId"`
		Summary string
		Body    any `yaml:"requestBody"`
	}
	var api struct {
		Paths map[string]struct{ Get, Post, Put, Patch, Delete operation }
	}
	text, err := os.ReadFile(description)
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(text, &api); err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(api.Paths)) {
		item := api.Paths[path]
		byMethod := map[string]operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete}
		for _, method := range slices.Sorted(maps.Keys(byMethod)) {
			op := byMethod[method]
			if op.ID != "" && !slices.Contains(notAdmin, op.ID) {
				calls = append(calls, withPath(call{Name: op.ID, Summary: op.Summary, Method: method, HasBody: op.Body != nil}, path))
			}
		}
	}
	return calls, nil
}

func withPath(c call, path string) call {
	c.Path = strings.TrimPrefix(path, "/v1/regions/{region}")
	if rest, inLogset := strings.CutPrefix(c.Path, "/logsets/{logset}/"); inLogset {
		c.Path, c.InLogset = "/"+rest, true
	}
	for _, match := range argument.FindAllStringSubmatch(c.Path, -1) {
		c.Arguments = append(c.Arguments, match[1])
	}
	return c
}
