package bucket_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/store/bucket"
)

// FuzzURL: a location is shown as a URL that gives it back, and that holds no credentials.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{
		"s3://logs", "s3://logs/weir/prod/?endpoint=https://s3.example.com/&region=eu-west-1", "s3://logs/a/../b", "s3://id:secret@logs",
		"s3://logs?endpoint=http://id%40host", "s3://logs?endpoint=http://a%26b", "s3://logs?endpoint=http://[fe80::1%2525eth0]:9000",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		location, err := bucket.ParseURL(text)
		if err != nil {
			return
		}
		shown := location.String()
		if again, err := bucket.ParseURL(shown); err != nil || again != location || strings.Contains(shown, "@") {
			t.Fatalf("%#v is shown as %s, which gives %#v, %v", location, shown, again, err)
		}
	})
}
