package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/record"
)

func TestKeepCutsNoCharacterAndLosesNoByte(t *testing.T) {
	for _, body := range []string{"a" + strings.Repeat("😀", record.MaxBody/2), strings.Repeat("\x80", 2*record.MaxBody+1)} {
		var parts []string
		err := Keep([]byte(body), "why", func(r *record.Record) error {
			parts = append(parts, string(r.Body))
			cause, _ := record.LastHeader(r.Meta, InvalidHeader)
			number, _ := record.LastHeader(r.Meta, PartHeader)
			if string(cause.Value) != "why" || string(number.Value) != fmt.Sprintf("%d/3", len(parts)) {
				t.Errorf("part %d has the cause %q and the number %q", len(parts), cause.Value, number.Value)
			}
			return r.Check()
		})
		if err != nil || strings.Join(parts, "") != body {
			t.Errorf("%d parts, which do not join to the body: %v", len(parts), err)
		}
	}
}
