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
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/yamlfile"
)

// LoadConsumerConfig reads a YAML or JSON file whose keys are the JSON names of [ConsumerConfig]'s fields, such as
// consumer_group_name. A key that is unknown or repeated is an error.
//
// Times are read as on the command line, so now, 10m (ago) and dates in the local zone count from the moment of loading. An
// offset_end_time of 0 means none.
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
	return cfg.resolveTimes(time.Now())
}

// resolveTimes turns the times that people type into those that the API takes.
func (cfg *ConsumerConfig) resolveTimes(now time.Time) (err error) {
	switch strings.TrimSpace(string(cfg.OffsetEndTime)) {
	case "0":
		cfg.OffsetEndTime = ""
	case "now", string(End):
		cfg.OffsetEndTime = At(now.Add(time.Millisecond)) // An end is excluded.
	case string(Begin):
		return errors.New("offset_end_time begin leaves nothing to read; give now, a time, or 0 for none")
	}
	cfg.OffsetStartTime, err = resolveTime("offset_start_time", cfg.OffsetStartTime, now)
	if err != nil {
		return err
	}
	cfg.OffsetEndTime, err = resolveTime("offset_end_time", cfg.OffsetEndTime, now)
	if err != nil {
		return err
	}
	start, _ := cfg.OffsetStartTime.Time("") // It is zero unless it is a time.
	if end, err := cfg.OffsetEndTime.Time(""); err == nil && end < start {
		return errors.New("offset_end_time is before offset_start_time; swap them")
	}
	return nil
}

// resolveTime keeps the spelling of a time that the API takes.
func resolveTime(name string, typed Moment, now time.Time) (Moment, error) {
	if _, err := typed.Time(name); err == nil {
		return typed, nil
	}
	return api.ParseMoment(name, string(typed), now)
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
