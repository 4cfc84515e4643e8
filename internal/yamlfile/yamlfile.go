// Package yamlfile reads a file of settings that a person wrote, in YAML or JSON. It refuses what YAML would take in
// silence, and says what is behind the parser's vaguest errors.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/internal/plaintext"
)

// Parse returns the file's one mapping, which is empty if the file has only comments.
func Parse(input []byte) (*yaml.Node, error) {
	text, err := plaintext.Decode(input)
	if err != nil {
		return nil, err
	}
	if at := plaintext.Valid(text); at < len(text) {
		return nil, fmt.Errorf("line %d, column %d: the text is not UTF-8; save it as UTF-8", plaintext.Line(text, at), plaintext.Column(text, at))
	}
	text = plaintext.Unmark(text)
	if json.Valid(text) {
		text = jsonAsYAML(text)
	}
	var settings *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explain(err, text)
		}
		switch root := document.Content[0]; {
		case root.Tag == "!!null":
		case settings != nil:
			return nil, fmt.Errorf("line %d: more settings follow a --- line; remove it, and give one document", root.Line)
		default:
			settings = root
		}
	}
	if settings == nil {
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	if err := checkPasted(settings); err != nil {
		return nil, err
	}
	if settings.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: there are no settings here; give lines of KEY: VALUE, with a space after the colon", settings.Line)
	}
	return settings, nil
}

var stringOrTab = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\t`)

// jsonAsYAML respells what valid JSON may have and YAML may not: tabs, and some escapes. Lines keep their numbers.
func jsonAsYAML(text []byte) []byte {
	return stringOrTab.ReplaceAllFunc(text, func(token []byte) []byte {
		var s string
		if json.Unmarshal(token, &s) != nil {
			return []byte(" ")
		}
		return strconv.AppendQuote(nil, s)
	})
}

// pasted finds a character that is not ASCII where YAML's own syntax would be: at either end of a bare value, after a
// colon, or before a comment.
var pasted = regexp.MustCompile(`^[^[:ascii:]]|:[\p{Zs}\p{Cf}]|[\p{Zs}\p{Cf}](#|$)`)

// checkPasted refuses lookalikes of spaces and quotes, which would otherwise become part of a path or a name.
func checkPasted(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		for _, r := range strings.Join(pasted.FindAllString(node.Value, -1), "") {
			if advice := plaintext.Lookalike(r); advice != "" {
				return fmt.Errorf("line %d: %s", node.Line, advice)
			}
		}
	}
	for _, child := range node.Content {
		if err := checkPasted(child); err != nil {
			return err
		}
	}
	return nil
}

// explain adds the first line that has a usual cause of a syntax error. The parser often names another line, or none.
func explain(err error, text []byte) error {
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		if cause := suspect(line); cause != "" {
			return fmt.Errorf("%w (line %d: %s)", err, number, cause)
		}
	}
	return err
}

func suspect(line string) string {
	if strings.HasPrefix(strings.TrimLeft(line, " "), "\t") {
		return "indent with spaces, not tabs"
	}
	line, _, _ = strings.Cut(line, "#")
	switch {
	case strings.HasPrefix(line, "```"):
		return "remove the lines of the Markdown fence"
	case strings.HasPrefix(strings.TrimSpace(line), "//"):
		return "a comment starts with #"
	}
	for _, r := range line {
		if advice := plaintext.Lookalike(r); advice != "" {
			return advice
		}
		if unicode.IsControl(r) && !unicode.IsSpace(r) {
			return fmt.Sprintf("delete the control character %U", r)
		}
	}
	return ""
}
