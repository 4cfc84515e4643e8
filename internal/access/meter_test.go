package access

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/record"
)

func TestSharesAddUpExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		chunks, sizes, all := make([]record.Chunk, 1+random.IntN(8)), map[string]int64{}, int64(0)
		for i := range chunks {
			chunks[i].Topic, chunks[i].Size = strconv.Itoa(random.IntN(4)), 1+random.IntN(1<<20)
			sizes[chunks[i].Topic] += int64(chunks[i].Size)
			all += int64(chunks[i].Size)
		}
		total, sum := random.Int64N(1<<26), int64(0)
		for _, share := range shareOut(total, chunks, false) {
			if off := share.bytes - total*sizes[share.topic]/all; off < 0 || off > 4 {
				t.Fatalf("%v of %d bytes, with sizes %v", share, total, sizes)
			}
			sum += share.bytes
		}
		if sum != total {
			t.Fatalf("the shares of %d add up to %d", total, sum)
		}
	}
}
