package source

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/plaintext"
)

var (
	// These pass over log lines that start with a bracket, such as "[2026-01-02] started".
	opensJSON = regexp.MustCompile(`^(\[\s*)?\{\s*("|\}|$)|^\[\s*("|$)`)
	// columnName is strict, since prose and log lines have commas too.
	columnName = regexp.MustCompile(`^[\pL_@][\pL\pN_.-]*( [\pL\pN_.()%-]+){0,2}$`)
)

// guess picks the format. The name wins, since it stays true of a file whose first record is bad.
func (p *parser) guess() Format {
	if p.Delimiter != 0 || p.HeaderLine != 0 {
		return CSV
	}
	kind := extension(p.name)
	switch kind {
	case ".ndjson", ".jsonl":
		return NDJSON
	case ".json":
		return JSON
	case ".csv", ".tsv", ".tab":
		return CSV
	}
	first, next := p.textAt(0)
	switch {
	case kind == ".log":
		return Lines
	case opensJSON.Match(first), len(first) > 0 && first[0] == '[' && json.Valid(first):
		return JSON
	case p.looksLikeCSV(string(first), next):
		p.notice("reading it as CSV with a header; if it is not, give --format lines")
		return CSV
	}
	return Lines
}

// extension looks past what compression and rotation add, as in app.log.2.gz.
func extension(name string) string {
	for name = strings.ToLower(name); ; {
		last := filepath.Ext(name)
		if last == "" || last != ".gz" && last != ".zst" && strings.Trim(last, ".0123456789") != "" {
			return last
		}
		name = strings.TrimSuffix(name, last)
	}
}

// textAt returns the first line from data[i] on that is not blank, or as much of it as fits, and the start of the next.
func (p *parser) textAt(i int) (text []byte, next int) {
	for {
		line, next, whole := p.lineAt(i)
		text = line[plaintext.SkipGap(line, 0):]
		if len(text) > 0 || !whole {
			return text, next
		}
		i = next
	}
}

// looksLikeCSV wants a line of distinct names, and then a row that is as wide.
func (p *parser) looksLikeCSV(first string, next int) bool {
	for _, delimiter := range delimiters {
		names := strings.SplitN(strings.ReplaceAll(first, `"`, ""), string(delimiter), maxColumns)
		if len(names) < 2 || slices.ContainsFunc(names, func(name string) bool { return !columnName.MatchString(name) }) ||
			len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
			continue
		}
		var r row
		_, fault := p.rowAt(next, delimiter, &r)
		return fault == nil && len(r.ends) == len(names)
	}
	return false
}
