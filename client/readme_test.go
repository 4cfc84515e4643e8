package client_test

import (
	"bufio"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/testkit"
)

func TestReadmeConsumerRunsFromAnotherModuleWithNoServerInIt(t *testing.T) {
	w := newWorld(t, 1)
	const module = "github.com/weir/weir"
	root, dir := must(filepath.Abs("..")), t.TempDir()
	read := func(path string) string { return string(must(os.ReadFile(filepath.Join(root, path)))) }
	source := read("examples/consumer/main.go")
	if main := source[strings.Index(source, "func main"):]; !strings.Contains(read("README.md"), "```go\n"+main+"```") {
		t.Error("the README does not show the main function of examples/consumer")
	}
	// The checkout's requirements spare the build the network. Only what is imported gets into a binary.
	goMod := strings.Replace(read("go.mod"), module, "example.com/outside", 1) +
		"\nrequire " + module + " v0.0.0\nreplace " + module + ` => "` + filepath.ToSlash(root) + "\"\n"
	for name, text := range map[string]string{"main.go": source, "go.mod": goMod, "go.sum": read("go.sum")} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	program := filepath.Join(dir, "consumer")
	build := exec.CommandContext(t.Context(), testkit.Program(t, "go"), "build", "-buildvcs=false", "-o", program)
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var modules []string
	for _, dep := range must(buildinfo.ReadFile(program)).Deps {
		modules = append(modules, dep.Path)
	}
	equal(t, "the modules in the binary", modules, []string{"github.com/klauspost/compress", module, "go.yaml.in/yaml/v3", "golang.org/x/text"})

	must(w.CreateTopic(w.ctx, client.TopicSettings{Name: "sample"}))
	w.writeWith(w.Client, "sample", client.ProducerConfig{}, 1)
	run := exec.CommandContext(w.ctx, program)
	run.Env, run.Stderr = []string{"WEIR_ENDPOINT=" + w.cfg.Endpoint, "WEIR_KEY=" + w.cfg.Key}, t.Output()
	out := bufio.NewReader(must(run.StdoutPipe()))
	check(t, run.Start())
	equal(t, "its output", must(out.ReadString('\n')), "1@1 {\"n\":0}\n")
	check(t, run.Process.Signal(os.Interrupt))
	check(t, run.Wait())
	g := must(w.Group(w.ctx, "printer"))
	equal(t, "lag and consumers after Ctrl-C", []int{int(g.Lag), len(g.Consumers)}, []int{0, 0})
}
