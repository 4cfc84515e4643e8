package cls

import (
	"testing"

	"github.com/weir/weir/internal/record"
)

func TestALogsTimeInAnyUnitIsItsEventTime(t *testing.T) {
	for written, want := range map[int64]record.Millis{
		1700000000: 1700000000000, 1700000000123: 1700000000123, 1700000000123456: 1700000000123, 1700000000123456789: 1700000000123,
		0: 0, -1: 0,
	} {
		var d decoder
		_, whole := d.log(appendInteger(nil, logTime, written))
		if got := record.EventTimeOf(d.record.Meta); !whole || got != want {
			t.Errorf("%d gave %d, %v", written, got, whole)
		}
	}
}
