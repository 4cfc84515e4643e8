package config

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
	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/yamlfile"
)

const configFlag = "config"

// Load merges, from weakest to strongest: the defaults, the file, the variables, and the flags that were given.
// The flags are those of AddFlags, parsed. An empty variable counts as absent.
func Load(flags *pflag.FlagSet, getenv func(string) string) (Config, error) {
	settings := map[string]any{}
	overrides := map[string]any{}
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Name == configFlag || f.Name == "help" {
			return
		}
		settings[f.Name] = f.DefValue
		if value, given := givenValue(f, getenv); given {
			overrides[f.Name] = value
		}
	})
	var cfg Config
	if path, _ := givenValue(flags.Lookup(configFlag), getenv); path != "" {
		if err := readFile(path, settings, &cfg.Sections); err != nil {
			return Config{}, fmt.Errorf("config file %s: %w", path, err)
		}
	}
	maps.Copy(settings, overrides)
	if err := decode(settings, &cfg); err != nil {
		return Config{}, withPrefix("settings", err)
	}
	cfg.OperatorToken = getenv(OperatorTokenVariable)
	cfg.MasterKey = getenv(MasterKeyVariable)
	cfg.OldOperatorToken = getenv(oldOperatorTokenVariable)
	cfg.OldMasterKey = getenv(oldMasterKeyVariable)
	cfg.Cluster.Secret = getenv(clusterSecretVariable)
	cfg.trim()
	return cfg, cfg.check()
}

// givenValue returns what the command line says of a flag, or else what its variable says.
func givenValue(f *pflag.Flag, getenv func(string) string) (value string, given bool) {
	if f.Changed {
		return f.Value.String(), true
	}
	value = getenv(variableFor(f.Name))
	return value, value != ""
}

func variableFor(flag string) string {
	return "WEIR_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// dashed makes one spelling of a key, which the file may write as tls-cert or tls_cert.
func dashed(key string) string { return strings.ReplaceAll(key, "_", "-") }

// readFile puts the file's values over the defaults in settings, and fills in its sections.
func readFile(path string, settings map[string]any, sections *Sections) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	root, err := yamlfile.Parse(text)
	if err != nil {
		return err
	}
	var typed map[string]any
	var written map[string]verbatim
	if err := cmp.Or(root.Decode(&typed), root.Decode(&written)); err != nil {
		return err
	}
	known := append(slices.Sorted(maps.Keys(settings)), sectionNames...)
	seen := map[string]bool{}
	givenSections := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		name := dashed(key)
		switch {
		case !slices.Contains(known, name):
			return fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(known, ", "))
		case seen[name]:
			return fmt.Errorf("%s is given twice", name)
		case slices.Contains(sectionNames, name):
			givenSections[name] = written[key].value
		case typed[key] != nil:
			settings[name] = typed[key]
		}
		seen[name] = true
	}
	return decode(givenSections, sections)
}

// decode fills a struct by its setting tags. It is strict: weak decoding would turn `data: true` into a folder called "1".
func decode(values map[string]any, into any) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: into, TagName: "setting", ErrorUnused: true,
		MatchName: func(key, field string) bool { return dashed(key) == dashed(field) },
		DecodeHook: mapstructure.ComposeDecodeHookFunc(
			decodeDuration,
			mapstructure.StringToSliceHookFunc(","),
			mapstructure.StringToBoolHookFunc(),
			mapstructure.TextUnmarshallerHookFunc(),
			mapstructure.StringToIntHookFunc(),
			mapstructure.StringToInt64HookFunc(),
		),
	})
	if err != nil {
		return err
	}
	err = decoder.Decode(values)
	return cmp.Or(errors.Unwrap(err), err) // Unwrapping drops the two lines that mapstructure puts before its errors.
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
