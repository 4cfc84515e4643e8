package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
)

// Sections are the settings that only the file can give.
type Sections struct {
	RegionSettings map[string]RegionSettings `setting:"region-settings"`
	OtherRegions   map[string]Endpoints      `setting:"other-regions"`
	Control        NATS                      `setting:"control"` // zero for the deployment's own NATS
	Plans          map[string]Plan           `setting:"plans"`
}

var sectionNames = []string{"control", "other-regions", "plans", "region-settings"}

// Endpoints are the URLs at which callers reach a region.
type Endpoints struct {
	Public   string `setting:"public-endpoint"`
	Internal string `setting:"internal-endpoint"`
}

// RegionSettings is where a served region differs from its deployment.
type RegionSettings struct {
	Endpoints   Endpoints `setting:",squash"`
	NATS        NATS      `setting:",squash"`
	Redis       string    `setting:"redis"`
	ObjectStore string    `setting:"object-store"`
}

// verbatim is a YAML value whose scalars are the text that was written, so that no price passes through a float.
type verbatim struct{ value any }

func (v *verbatim) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		v.value = node.Value
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return node.Decode(&v.value) // No section takes a list; the decoder refuses it by its key.
	}
	var fields map[string]verbatim
	if err := node.Decode(&fields); err != nil {
		return err
	}
	values := map[string]any{}
	for key, field := range fields {
		values[key] = field.value
	}
	v.value = values
	return nil
}

func (c *Config) checkSections() error {
	problems := []error{withPrefix("control", c.Control.check())}
	for _, name := range slices.Sorted(maps.Keys(c.RegionSettings)) {
		problems = append(problems, withPrefix("region-settings."+name, c.checkServed(name)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.OtherRegions)) {
		problems = append(problems, withPrefix("other-regions."+name, c.checkOther(name)))
	}
	_, err := c.PriceList()
	return errors.Join(append(problems, err)...)
}

func (c *Config) checkServed(name string) error {
	r := c.RegionSettings[name]
	switch {
	case !slices.Contains(c.Regions, name):
		return fmt.Errorf("the regions served here are %s; add it to regions, or move it to other-regions", strings.Join(c.Regions, ", "))
	case r.NATS.URL != "" && r.Redis == "" && c.Redis == "":
		return errors.New("redis: gateways that share a NATS must share a Redis; give one here, or --redis")
	}
	return errors.Join(
		r.NATS.check(),
		withPrefix("redis", checkRedisURL(r.Redis)),
		withPrefix("object-store", checkObjectStore(r.ObjectStore)),
		r.Endpoints.check(),
	)
}

func (c *Config) checkOther(name string) error {
	switch {
	case slices.Contains(c.Regions, name):
		return errors.New("it is served here; take it out of regions, or out of other-regions")
	case c.OtherRegions[name] == Endpoints{}:
		return errors.New("give its public-endpoint, its internal-endpoint, or both")
	}
	return errors.Join(regions.CheckNames([]string{name}), c.OtherRegions[name].check())
}

func (e Endpoints) check() error {
	return errors.Join(withPrefix("public-endpoint", checkEndpoint(e.Public)), withPrefix("internal-endpoint", checkEndpoint(e.Internal)))
}

// Trimmed drops the slash that ends a pasted URL.
func (e Endpoints) Trimmed() Endpoints {
	return Endpoints{Public: strings.TrimRight(e.Public, "/"), Internal: strings.TrimRight(e.Internal, "/")}
}

// KnownRegions names those served here, and then the others.
func (c *Config) KnownRegions() []string {
	return slices.Concat(c.Regions, slices.Sorted(maps.Keys(c.OtherRegions)))
}

// Elsewhere lists the regions that other deployments serve.
func (c *Config) Elsewhere() (others []api.Region) {
	for _, name := range slices.Sorted(maps.Keys(c.OtherRegions)) {
		e := c.OtherRegions[name].Trimmed()
		others = append(others, api.Region{Name: name, PublicEndpoint: e.Public, InternalEndpoint: e.Internal})
	}
	return others
}
