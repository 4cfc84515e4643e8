package bucket_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/store/bucket"
)

func TestURLsAreReadAndWrittenBack(t *testing.T) {
	for text, want := range map[string]bucket.Location{
		"s3://logs":                       {Bucket: "logs"},
		"s3://logs/a/b/?region=eu-west-1": {Bucket: "logs", Prefix: "a/b", Region: "eu-west-1"},
		"s3://logs/?endpoint=http%3A%2F%2F127.0.0.1%3A9000/": {Bucket: "logs", Endpoint: "http://127.0.0.1:9000"},
	} {
		for _, text := range []string{text, want.String()} {
			if got, err := bucket.ParseURL(text); err != nil || got != want {
				t.Errorf("%s gave %#v and %v", text, got, err)
			}
		}
	}
	if got := (bucket.Location{Bucket: "logs"}).Under("a").Under("b").Prefix; got != "a/b" {
		t.Errorf("the prefix is %q", got)
	}
}

func TestBadURLsAreRefusedAndNoSecretIsRepeated(t *testing.T) {
	for text, want := range map[string]string{
		"logs/hunter2":                                "of the form",
		"https://logs/hunter2":                        "of the form",
		"s3://logs/%zzhunter2":                        "of the form",
		"s3://id:hunter2@logs":                        "no credentials",
		"s3://id:hunter2/more@logs":                   "no credentials",
		"s3://logs?secret_key=hunter2":                "no credentials",
		"s3://logs?endpoint=http://id:hunter2%40host": "no credentials",
		"s3://logs?regoin=hunter2":                    `unknown parameter "regoin"`,
		"s3://logs?hunter2hunter2hunter2":             "unknown parameter",
		"s3://logs?region=a&region=b":                 "twice",
		"s3://logs?region=":                           "empty",
		"s3://logs?endpoint=localhost:9000":           "http:// or https://",
		"s3://logs?endpoint=http://host/hunter2":      "no path",
		"s3://localhost:9000/logs":                    "goes in ?endpoint",
		"s3://logs/a//b":                              "a prefix is",
		"s3://logs/a/../b":                            "a prefix is",
	} {
		_, err := bucket.ParseURL(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
