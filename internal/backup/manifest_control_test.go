package backup

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/s3kit"
)

func TestThePartsOfACopyThatIsGivenUpAreGarbage(t *testing.T) {
	t.Parallel()
	ctx, conn, s3 := t.Context(), testkit.Broker(t), s3kit.Start(t)
	audit, err := conn.WatchTable(ctx, "audit", "the audit trails")
	if err != nil {
		t.Fatal(err)
	}
	for i := range 4 {
		if _, err := audit.Swap(ctx, "t1."+strconv.Itoa(i), 0, bytes.Repeat([]byte("x"), partBytes/2)); err != nil {
			t.Fatal(err)
		}
	}
	garbage := map[string]bool{}
	service := &Service{cfg: Config{Conn: conn, ControlConn: conn}}
	if err := service.newControlCopy(s3.Open(t, "p"), garbage).readTable(ctx, "audit", &tableCopy{}); err != nil {
		t.Fatal(err)
	}
	var want []string
	for key := range garbage {
		want = append(want, "p/"+key)
	}
	slices.Sort(want)
	if stored := slices.Sorted(maps.Keys(s3.Sizes("p/"))); len(stored) == 0 || !slices.Equal(stored, want) {
		t.Fatalf("the bucket has %q, and the garbage is %q", stored, want)
	}
}
