package cls

import (
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

// FuzzPartitionID: the vendor's clients send a number or a string, and neither may wrap round to another partition.
func FuzzPartitionID(f *testing.F) {
	for _, seed := range []string{`3`, `"3"`, `"-1"`, `null`, `4294967297`, `1e3`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		id, all, err := offsetsRequest{PartitionID: raw}.partition()
		if err != nil && api.CodeOf(err) != api.InvalidArgument {
			t.Fatalf("got %v, want invalid_argument", err)
		}
		if err != nil || all {
			return
		}
		if want, err := strconv.ParseInt(strings.Trim(string(raw), `"`), 10, 32); err != nil || want != int64(id) {
			t.Fatalf("took partition %d", id)
		}
	})
}
