package node

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/regions"
)

// Sections are the settings that only the file can give.
type Sections struct {
	RegionSettings map[string]RegionSettings `koanf:"region-settings"`
	OtherRegions   map[string]Endpoints      `koanf:"other-regions"`
	Control        NATS                      `koanf:"control"` // zero for the deployment's own NATS
	Plans          map[string]Plan           `koanf:"plans"`
}

var sectionNames = []string{"control", "other-regions", "plans", "region-settings"}

// Endpoints are the URLs at which callers reach a region.
type Endpoints struct {
	Public   string `koanf:"public-endpoint"`
	Internal string `koanf:"internal-endpoint"`
}

// RegionSettings is where a served region differs from its deployment.
type RegionSettings struct {
	Endpoints Endpoints `koanf:",squash"`
	NATS      NATS      `koanf:",squash"`
	Redis     string    `koanf:"redis"`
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

func readSections(root *yaml.Node) (s Sections, err error) {
	var file map[string]verbatim
	if err := root.Decode(&file); err != nil {
		return s, err
	}
	given := map[string]any{}
	for key, v := range file {
		if name := strings.ReplaceAll(key, "_", "-"); slices.Contains(sectionNames, name) {
			given[name] = v.value
		}
	}
	dashed := strings.NewReplacer("_", "-").Replace
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: &s, TagName: "koanf", ErrorUnused: true,
		MatchName:  func(key, field string) bool { return dashed(key) == dashed(field) },
		DecodeHook: mapstructure.ComposeDecodeHookFunc(mapstructure.StringToIntHookFunc(), mapstructure.StringToInt64HookFunc()),
	})
	if err != nil {
		return s, err
	}
	err = decoder.Decode(given)
	return s, unprefaced(err)
}

func (c *Config) checkSections() error {
	problems := []error{about("control", c.Control.check())}
	for _, name := range slices.Sorted(maps.Keys(c.RegionSettings)) {
		problems = append(problems, about("region-settings."+name, c.checkServed(name)))
	}
	for _, name := range slices.Sorted(maps.Keys(c.OtherRegions)) {
		problems = append(problems, about("other-regions."+name, c.checkOther(name)))
	}
	_, err := c.priceList()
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
	return errors.Join(r.NATS.check(), about("redis", checkRedisURL(r.Redis)), r.Endpoints.check())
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
	return errors.Join(about("public-endpoint", checkEndpoint(e.Public)), about("internal-endpoint", checkEndpoint(e.Internal)))
}

func (e Endpoints) tidied() Endpoints {
	return Endpoints{Public: strings.TrimRight(e.Public, "/"), Internal: strings.TrimRight(e.Internal, "/")}
}

// knownRegions names those served here, and then the others.
func (c *Config) knownRegions() []string {
	return slices.Concat(c.Regions, slices.Sorted(maps.Keys(c.OtherRegions)))
}

func (c *Config) elsewhere() (others []api.Region) {
	for _, name := range slices.Sorted(maps.Keys(c.OtherRegions)) {
		e := c.OtherRegions[name].tidied()
		others = append(others, api.Region{Name: name, PublicEndpoint: e.Public, InternalEndpoint: e.Internal})
	}
	return others
}
