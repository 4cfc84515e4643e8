package api_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// FuzzTopicRefs: topics in one string lose only their commas and spaces, and mean the same when they are sent on as a list.
func FuzzTopicRefs(f *testing.F) {
	for _, seed := range []string{`"logs, audit,,"`, `["logs","a,b"]`, ` "a\u002cb"`, `""`, `null`, `7`} {
		f.Add([]byte(seed))
	}
	bare := func(text string) string { return strings.Join(strings.Fields(strings.ReplaceAll(text, ",", "")), "") }
	f.Fuzz(func(t *testing.T, data []byte) {
		var refs, again api.TopicRefs
		if json.Unmarshal(data, &refs) != nil {
			return
		}
		var joined string
		if json.Unmarshal(data, &joined) == nil {
			untidy := func(ref string) bool { return ref == "" || ref != strings.TrimSpace(ref) || strings.Contains(ref, ",") }
			if slices.ContainsFunc(refs, untidy) || bare(strings.Join(refs, "")) != bare(joined) {
				t.Fatalf("%q gave %q", joined, refs)
			}
		}
		list, err := json.Marshal(refs)
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(list, &again); err != nil || !slices.Equal(again, refs) {
			t.Fatalf("%q came back as %q, %v", refs, again, err)
		}
	})
}
