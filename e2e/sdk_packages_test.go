package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// withTenant is the start of a command that has the tenant's endpoint and key in its environment.
func (c *client) withTenant() []string {
	return []string{"env", "WEIR_ENDPOINT=" + c.gateways[0].urls.Load().Public, "WEIR_KEY=" + c.token}
}

func TestThePythonSDKsOwnSuite(t *testing.T) {
	python := sdkPython(t)
	must(t, runIn("../sdk/python", append(newTenant(t).withTenant(), python, "-m", "pytest", "-q")...))
}

func TestTheTypeScriptSDKsOwnSuite(t *testing.T) {
	compileTypeScript(t)
	must(t, runIn("../sdk/typescript", append(newTenant(t).withTenant(), "npm", "test")...))
}

// wantExamplePrints runs an example, which takes only its file, and requires each record as it was written.
func wantExamplePrints(c *client, interpreter, example string) {
	s := newScene(c, []string{"sh", "-c", `exec "$0" "$1" "$3"`, interpreter, example}) // It leaves out a driver's job.
	lines := []string{`{"id":9007199254740993,"price":1.10, "text":"\u00e9"}`, `{"text":"é"}`}
	s.writeTo(1, lines)
	s.start("", object{"offset_end_time": "now"}).awaitSuccess()
	s.seen.await(s.t, lines)
}

func TestThePythonPackageInstallsAndRunsItsExample(t *testing.T) {
	python, project := sdkPython(t), t.TempDir()
	c := newTenant(t)
	must(t, runIn("../sdk/python", python, "-m", "build", "--wheel", "--no-isolation", "--outdir", project))
	wheels, err := filepath.Glob(project + "/*.whl")
	must(t, err)
	must(t, runIn(project, python, "-m", "pip", "install", "--no-index", "--no-deps", "--target", ".", wheels[0]))
	must(t, runIn(".", "cp", "../sdk/python/examples/consume.py", project))
	wantExamplePrints(c, python, project+"/consume.py")
}

func TestTheTypeScriptPackageInstallsAndRunsItsExample(t *testing.T) {
	compileTypeScript(t)
	c, project := newTenant(t), t.TempDir()
	// The dependencies are packed from the checkout too, so that no registry is asked.
	pack := []string{"npm", "pack", "--ignore-scripts", "--pack-destination", project}
	must(t, runIn("../sdk/typescript", append(pack, ".", "./node_modules/@bokuweb/zstd-wasm", "./node_modules/lossless-json", "./node_modules/yaml")...))
	must(t, runIn(project, "sh", "-c", "echo {} > package.json && npm install --offline --no-audit ./*.tgz"))
	must(t, runIn(".", "cp", "../sdk/typescript/examples/consume.mjs", project))
	wantExamplePrints(c, "node", project+"/consume.mjs")
}

func TestTheSDKPagesRunAsPrinted(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, page, language, folder string, command ...string) {
		c := newTenant(t)
		c.createTopic("sample", 1)
		c.write("sample", "", numbered(1, 3))
		var program strings.Builder
		for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readPage(t, page), -1) {
			program.WriteString(block[1])
		}
		must(t, runIn(folder, slices.Concat(c.withTenant(), command, []string{program.String()})...))
		equal(t, "records written", len(c.stored("orders")), 1)
	}
	t.Run("Python", func(t *testing.T) { run(t, "docs/sdk-python.md", "python", "../sdk/python/src", sdkPython(t), "-c") })
	t.Run("TypeScript", func(t *testing.T) {
		compileTypeScript(t)
		run(t, "docs/sdk-typescript.md", "js", "../sdk/typescript", "node", "--input-type=module", "-e")
	})
}
