package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// textOutput is a reply laid out for people: tables for standard output, and notes for standard error.
type textOutput struct {
	cells bytes.Buffer
	notes []string
}

// table starts a table, whose columns line up apart from the one before.
func (s *textOutput) table(heads ...any) {
	if s.cells.Len() > 0 {
		s.cells.WriteByte('\n')
	}
	s.row(heads...)
}

// row adds a line. An empty cell is a dash, so that each line has the same number of words.
func (s *textOutput) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cmp.Or(strings.ReplaceAll(safe(cellText(cell)), "\t", " "), "-")
	}
	s.cells.WriteString(strings.Join(texts, "\t") + "\n")
}

// field adds a labelled value, if there is one.
func (s *textOutput) field(label string, value any) {
	if cellText(value) != "" {
		s.row(label, value)
	}
}

func (s *textOutput) note(format string, args ...any) {
	s.notes = append(s.notes, safe(fmt.Sprintf(format, args...)))
}

func (s *textOutput) print(cmd *cobra.Command) error {
	var text bytes.Buffer
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = s.cells.WriteTo(columns) // Writes to memory do not fail.
	_ = columns.Flush()
	if _, err := text.WriteTo(cmd.OutOrStdout()); err != nil {
		return err
	}
	for _, note := range s.notes {
		cmd.PrintErrln(note)
	}
	return nil
}

// cellText is empty for a time or an offset that has no value.
func cellText(cell any) string {
	switch v := cell.(type) {
	case record.Millis:
		if v == 0 {
			return ""
		}
		return time.UnixMilli(int64(v)).Format(time.RFC3339)
	case api.Moment:
		if t, err := v.Time(""); err == nil {
			return cellText(t)
		}
	case record.Offset:
		if v == 0 {
			return ""
		}
	case api.Seconds:
		return durationText(v.Duration())
	case []string:
		return strings.Join(v, ",")
	case bool:
		if v {
			return "yes"
		}
		return "no"
	}
	return fmt.Sprint(cell)
}

// durationText writes a duration as api.ParseDuration reads it, without the units that are zero.
func durationText(d time.Duration) string {
	if d < time.Minute {
		return d.Round(time.Millisecond).String()
	}
	var text strings.Builder
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		if d >= unit {
			fmt.Fprintf(&text, "%d%c", d/unit, "dhms"[i])
			d %= unit
		}
	}
	return text.String()
}

func sizeText[N int64 | uint64](n N) string {
	return strings.ReplaceAll(humanize.IBytes(uint64(max(n, 0))), " ", "")
}

func listText[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = cellText(item)
	}
	return strings.Join(texts, ",")
}
