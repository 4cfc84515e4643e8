// Command promises fails if a program that was written against the release could stop working. `make promises` runs it.
//
// It compares four things with the release: the exported Go names, the routes in docs/openapi.yaml, each command's flags,
// and the settings of `weir serve`. Additions always pass.
//
// The rule for Go, in every package outside internal/:
//   - No exported name may be removed, be it a function, type, constant, variable, method or field.
//   - No signature may change, unless the released one mentions an internal type that no outside program can obtain or
//     name, such as *broker.Conn or *topics.Topic. No program can be calling such a function.
//   - The wire types in internal/api, and any other type that has a public alias, are not internal in that sense. They keep
//     every field, JSON key and method.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A version is a source tree, and the weir that was built from it.
type version struct{ tree, binary string }

// promises maps each thing that a program may rely on, such as "flag weir write --key", to its form.
type promises map[string]string

// anyForm is the form of something that only has to exist.
const anyForm = ""

func main() {
	var released, today version
	flag.StringVar(&released.tree, "released-tree", "", "the release's source")
	flag.StringVar(&released.binary, "released-binary", "", "the release's weir, by its absolute path")
	flag.StringVar(&today.tree, "tree", ".", "today's source")
	flag.StringVar(&today.binary, "binary", "", "today's weir, by its absolute path")
	oasdiff := flag.String("oasdiff", "oasdiff", "the program that compares OpenAPI files")
	flag.Parse()

	err := errors.Join(
		checkNames(released.tree, today.tree),
		checkRoutes(*oasdiff, released.tree, today.tree),
		checkCommands(released.binary, today.binary),
		checkSettings(released, today),
	)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%v\n\nPrograms written against the release must keep working. See scripts/promises/main.go.\n", err)
		os.Exit(1)
	}
}

// compare returns an error that lists each broken promise.
func compare(what string, released, today promises) error {
	if len(released) == 0 {
		return fmt.Errorf("found no %s in the release, so there is nothing to compare", what)
	}
	var broken []error
	for _, name := range slices.Sorted(maps.Keys(released)) {
		form, kept := today[name]
		switch {
		case !kept:
			broken = append(broken, fmt.Errorf("removed: %s", name))
		case released[name] != anyForm && form != released[name]:
			broken = append(broken, fmt.Errorf("changed: %s\n\twas %s\n\tnow %s", name, released[name], form))
		}
	}
	fmt.Printf("%s: %d promises, %d broken\n", what, len(released), len(broken))
	return errors.Join(broken...)
}

// routeChange is a change that oasdiff calls breaking, or warns of. It only warns of a removed parameter or optional field.
type routeChange struct{ ID, Operation, Path, Text string }

// addsErrorCode reports the one such change that every release has told its callers to expect.
func (c routeChange) addsErrorCode() bool {
	return c.ID == "response-property-enum-value-added" && strings.Contains(c.Text, "to the `error/code` response property")
}

// addsState reports a value that only a new call can lead to, or that corrects a wrong one: a removal was shown as a leave.
func (c routeChange) addsState() bool {
	isNew := func(value string) bool { return strings.Contains(c.Text, "the new `"+value+"` enum value") }
	return c.ID == "response-property-enum-value-added" && slices.ContainsFunc([]string{"removed", "read_only", "deleted"}, isNew)
}

func checkRoutes(oasdiff, releasedTree, tree string) error {
	const spec = "docs/openapi.yaml"
	cmd := exec.Command(oasdiff, "breaking", "--format", "json", filepath.Join(releasedTree, spec), filepath.Join(tree, spec))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", spec, err)
	}
	var changes []routeChange
	if err := json.Unmarshal(out, &changes); err != nil {
		return fmt.Errorf("read the changes to %s: %w", spec, err)
	}
	var broken []error
	for _, c := range slices.DeleteFunc(changes, func(c routeChange) bool { return c.addsErrorCode() || c.addsState() }) {
		broken = append(broken, fmt.Errorf("%s: %s %s: %s", c.ID, c.Operation, c.Path, c.Text))
	}
	fmt.Printf("routes: %d broken\n", len(broken))
	return errors.Join(broken...)
}
