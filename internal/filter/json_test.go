package filter

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestKeyFollowsDotsAndIndexes(t *testing.T) {
	const body = `{"a":[{"id":"x"},[7,null]],"b":{"0":1},"c.d":{"e":2}}`
	for name, want := range map[string]string{
		"a.0.id": "x", "a.1.0": "7", "a.1.1": "", "a.2": "", "a.-1": "", "a.id": "", "b.0": "1", "c.d.e": "2",
	} {
		if got := string(Key([]byte(body), name)); got != want {
			t.Errorf("%s gave %q, want %q", name, got, want)
		}
	}
}

// BenchmarkMember shows why the walker is not gjson. The rule for dots needs every key, hence ForEach.
func BenchmarkMember(b *testing.B) {
	const body = `{"time":"2026-01-02T15:04:05Z","level":"info","message":"GET \"/cart\" done","status":200,"user":{"id":"u1"}}`
	b.Run("walker", func(b *testing.B) {
		for b.Loop() {
			Key(bytesOf(body), "user.id")
		}
	})
	b.Run("gjson.Get", func(b *testing.B) {
		for b.Loop() {
			gjson.Get(body, `user\.id`)
			gjson.Get(body, "user.id")
		}
	})
	b.Run("gjson.ForEach", func(b *testing.B) {
		for b.Loop() {
			gjson.Parse(body).ForEach(func(key, _ gjson.Result) bool { return key.Str != "user" })
		}
	})
}
