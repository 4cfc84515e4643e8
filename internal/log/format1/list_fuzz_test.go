package format1

import (
	"fmt"
	"testing"
)

// FuzzKey: a key that is read names a partition, and is read the same from its usual spelling.
func FuzzKey(f *testing.F) {
	for _, seed := range []string{"topic_1", "topic_007", "topic_0", "topic_4294967297", "a_b_1", "catalog"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key, valid := ParseKey(text, "_")
		if !valid {
			return
		}
		if again, valid := ParseKey(fmt.Sprint(key.Topic, "_", key.Partition), "_"); !valid || again != key || key.Partition < 1 {
			t.Fatalf("%+v came back as %+v", key, again)
		}
	})
}
