package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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

// parse leaves encodings, and JSON, to the YAML parser, which takes them all.
func (cfg *ConsumerConfig) parse(text []byte) error {
	// JSON may have tabs and escapes that YAML has not.
	if plain := bytes.TrimPrefix(text, []byte("\uFEFF")); json.Valid(plain) {
		text = []byte(jsonAsYAML.Replace(string(plain)))
	}
	var document, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	if err := documents.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return errors.New("it holds no settings; give lines such as consumer_group_name: billing")
	}
	if err := documents.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return errors.New("something follows the settings; give one document")
	}
	fields, seen := cfg.fields(), map[string]bool{}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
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

var jsonAsYAML = strings.NewReplacer("\t", " ", `\\`, `\\`, `\/`, "/")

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
		if wanted = "a whole number"; value.Tag == "!!float" {
			return wanted
		}
	case *Seconds:
		wanted = "a number of seconds"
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
