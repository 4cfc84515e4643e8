package node

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/yamlfile"
)

const configFlag = "config"

// layer is the settings from one source, by flag name.
type layer = map[string]any

// LoadConfig merges, from weakest to strongest: the defaults, the file, the variables, and the flags that were given.
// The flags are those of AddFlags, parsed. An empty variable counts as absent.
func LoadConfig(flags *pflag.FlagSet, getenv func(string) string) (Config, error) {
	defaults, variables, given := layer{}, layer{}, layer{}
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Name == configFlag || f.Name == "help" {
			return
		}
		defaults[f.Name] = f.DefValue
		if value := getenv(variableFor(f.Name)); value != "" {
			variables[f.Name] = value
		}
		if f.Changed {
			given[f.Name] = f.Value.String()
		}
	})
	path := getenv(variableFor(configFlag))
	if f := flags.Lookup(configFlag); f.Changed {
		path = f.Value.String()
	}
	file, sections, err := readConfigFile(path, defaults)
	if err != nil {
		return Config{}, fmt.Errorf("config file %s: %w", path, err)
	}
	cfg, err := merge(defaults, file, variables, given)
	if err != nil {
		return Config{}, err
	}
	cfg.Sections = sections
	cfg.OperatorToken, cfg.MasterKey = getenv(operatorToken.variable), getenv(masterKey.variable)
	cfg.Cluster.Secret = getenv(clusterSecretVariable)
	cfg.tidy()
	return cfg, cfg.check()
}

func variableFor(flag string) string {
	return "WEIR_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func merge(layers ...layer) (Config, error) {
	var cfg Config
	k := koanf.New(".")
	for _, l := range layers {
		if err := k.Load(confmap.Provider(l, ""), nil); err != nil {
			return cfg, err
		}
	}
	// Decoding is strict: the default would turn `data: true` into a folder called "1".
	err := k.UnmarshalWithConf("", &cfg, koanf.UnmarshalConf{DecoderConfig: &mapstructure.DecoderConfig{
		ErrorUnused: true,
		DecodeHook: mapstructure.ComposeDecodeHookFunc(
			decodeDuration,
			mapstructure.StringToSliceHookFunc(","),
			mapstructure.StringToBoolHookFunc(),
			mapstructure.TextUnmarshallerHookFunc(),
			mapstructure.StringToIntHookFunc(),
		),
	}})
	return cfg, about("settings", unprefaced(err))
}

// decodeDuration requires a unit, since the file's bare 600 would otherwise be read as nanoseconds.
func decodeDuration(_, to reflect.Type, value any) (any, error) {
	if to != reflect.TypeFor[time.Duration]() {
		return value, nil
	}
	text := fmt.Sprint(value)
	d, err := time.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a duration; give one such as 90s or 10m", text)
	}
	return d, nil
}

// unprefaced drops the two lines that mapstructure puts before its errors.
func unprefaced(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func readConfigFile(path string, known layer) (layer, Sections, error) {
	if path == "" {
		return layer{}, Sections{}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, Sections{}, err
	}
	file, err := yamlfile.Parse(text)
	if err != nil {
		return nil, Sections{}, err
	}
	settings, err := readSettings(file, known)
	if err != nil {
		return nil, Sections{}, err
	}
	sections, err := readSections(file)
	return settings, sections, err
}

// readSettings checks all the top-level keys, and returns those that are also flags.
func readSettings(file *yaml.Node, known layer) (layer, error) {
	var parsed layer
	if err := file.Decode(&parsed); err != nil {
		return nil, err
	}
	keys := append(slices.Sorted(maps.Keys(known)), sectionNames...)
	settings, seen := layer{}, map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(parsed)) {
		name := strings.ReplaceAll(key, "_", "-")
		if !slices.Contains(keys, name) {
			return nil, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(keys, ", "))
		}
		if seen[name] {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		if seen[name] = true; parsed[key] != nil && known[name] != nil {
			settings[name] = parsed[key]
		}
	}
	return settings, nil
}
