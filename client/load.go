package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/yamlfile"
)

// LoadConsumerConfig reads a YAML or JSON file whose keys are the JSON names of [ConsumerConfig]'s fields, such as
// consumer_group_name. A key that is unknown or repeated is an error.
func LoadConsumerConfig(path string) (ConsumerConfig, error) {
	text, err := os.ReadFile(path) //nolint:gosec // The caller names its own file.
	if err != nil {
		return ConsumerConfig{}, err
	}
	var cfg ConsumerConfig
	if err := cfg.parse(text); err != nil {
		return ConsumerConfig{}, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

func (cfg *ConsumerConfig) parse(text []byte) error {
	settings, err := yamlfile.Parse(text)
	if err != nil {
		return err
	}
	if len(settings.Content) == 0 {
		return errors.New("it holds no settings; give lines such as consumer_group_name: billing")
	}
	fields, seen := cfg.fields(), map[string]bool{}
	for pair := range slices.Chunk(settings.Content, 2) {
		name, line := pair[0].Value, pair[0].Line
		switch field, known := fields[name]; {
		case !known:
			return fmt.Errorf("line %d: %q is not a consumer's setting", line, name)
		case seen[name]:
			return fmt.Errorf("line %d: %s is given twice", line, name)
		default:
			if wanted := setField(field, pair[1]); wanted != "" {
				return fmt.Errorf("line %d: %s must be %s", line, name, wanted)
			}
		}
		seen[name] = true
	}
	return nil
}

// fields returns pointers to the fields that a file may set, by name.
func (cfg *ConsumerConfig) fields() map[string]any {
	fields, value := map[string]any{}, reflect.ValueOf(cfg).Elem()
	for _, f := range reflect.VisibleFields(value.Type()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = value.FieldByIndex(f.Index).Addr().Interface()
		}
	}
	return fields
}

// setField returns what the value should have been, if it does not fit. Text keeps its spelling, so a name such as 007
// needs no quotes.
func setField(field any, value *yaml.Node) (wanted string) {
	switch field := field.(type) {
	case *TopicRefs:
		var joined string
		if value.Decode(&joined) == nil {
			quoted, _ := json.Marshal(joined) // A string always marshals, and unmarshals as topics.
			_ = field.UnmarshalJSON(quoted)
			return ""
		}
		wanted = "a list of topics, or one string with commas"
	case *int:
		wanted = "a whole number"
		if value.Tag == "!!float" {
			return wanted
		}
	case *Seconds:
		if value.Decode(field) != nil || math.IsNaN(float64(*field)) || math.IsInf(float64(*field), 0) {
			return "a number of seconds"
		}
	case *bool:
		wanted = "true or false"
	default:
		wanted = "one value; put quotes round it"
	}
	if value.Decode(field) != nil {
		return wanted
	}
	return ""
}
