package yamlfile

import (
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThemGiveTheSameSettings(t *testing.T) {
	for _, file := range []string{
		"a: é", "\ufeffa: é\r\n", "\xff\xfea\x00:\x00 \x00\xe9\x00", "\x00a\x00:\x00 \x00\xe9", "---\n# note\n\na: é\n---\n",
		"{\n\t\"a\": \"\\u00e9\"\n}",
	} {
		var got map[string]string
		settings, err := Parse([]byte(file))
		if err == nil {
			err = settings.Decode(&got)
		}
		if err != nil || len(got) != 1 || got["a"] != "é" {
			t.Errorf("%q gave %q, %v", file, got, err)
		}
	}
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	for file, want := range map[string]string{
		"a: 1\nb: “x”":        "line 2: “ is a curly quote",
		"a: x\u00a0\n":        "line 1: U+00A0 is a no-break space",
		"a:\u00a0x\nb: 1":     "line 1: U+00A0",
		"a: x\u200b":          "invisible",
		"a:\n\tb: 1":          "line 2: indent with spaces",
		"```yaml\na: 1\n```":  "Markdown fence",
		"a: 1\n---\nb: 2":     "line 3: more settings follow",
		"a=1":                 "KEY: VALUE",
		"a: 1\nb: caf\xe9":    "line 2, column 7: the text is not UTF-8",
		"\xff\xfea\x00:":      "half a character",
		"{\\rtf1\\ansi a: 1}": "rich text",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", file, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("a: [1, {b: \"c\"}]\n---\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if settings, err := Parse(file); err == nil && len(settings.Content)%2 != 0 {
			t.Fatalf("%q gave a key with no value", file)
		}
	})
}
