package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"text/tabwriter"
)

// A figure is a number that a measure gives: bytes for disk, seconds for latency, and otherwise records a second.
type figure struct {
	measure    measure
	percentile int
}

func (f figure) format(value float64) string {
	switch {
	case f.measure == diskUse:
		return fmt.Sprintf("%.1f MB", value/1e6)
	case f.measure == deliveryDelay:
		return fmt.Sprintf("%.2f ms", value*1e3)
	case value < 1e5:
		return fmt.Sprintf("%.1f k/s", value/1e3)
	}
	return fmt.Sprintf("%.0f k/s", value/1e3)
}

// results has each run's value, by contender and figure.
type results map[string]map[figure][]float64

func (r results) add(name string, f figure, value float64) {
	if r[name] == nil {
		r[name] = map[figure][]float64{}
	}
	r[name][f] = append(r[name][f], value)
}

func (r results) median(name string, f figure) float64 {
	values := slices.Sorted(slices.Values(r[name][f]))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// spread is the median, with the least and the greatest if there were several runs.
func (r results) spread(name string, f figure) string {
	text, values := f.format(r.median(name, f)), r[name][f]
	if len(values) == 1 {
		return text
	}
	return fmt.Sprintf("%s (%s to %s)", text, f.format(slices.Min(values)), f.format(slices.Max(values)))
}

// A target bounds the ratio of one of Weir's figures to the greatest of the peers'. It has one bound, or none.
type target struct {
	title string
	ours  string // the contender
	figure
	peers           []string
	against         figure
	atLeast, atMost float64
}

var (
	messagePeers = []string{nameJetStream, nameRedis}

	writeRate, readRate = figure{measure: bulkWrite}, figure{measure: groupRead}
	jsonRate, scanRate  = figure{measure: jsonRead}, figure{measure: filteredRead}
	singleRate          = figure{measure: singleWrites}
	delayP50, delayP99  = figure{deliveryDelay, 50}, figure{deliveryDelay, 99}
	bytesStored         = figure{measure: diskUse}
)

var targets = []target{
	{"Writes, SDK", nameWeir, writeRate, messagePeers, writeRate, 5, 0},
	{"Writes, SDK", nameWeir, writeRate, []string{nameCeiling}, writeRate, 0, 0},
	{"Writes, NDJSON", nameNDJSON, writeRate, messagePeers, writeRate, 0, 0},
	{"Group reads, SDK, from the journal", nameUnflushed, readRate, messagePeers, readRate, 14, 0},
	{"Group reads, SDK, from segments", nameWeir, readRate, messagePeers, readRate, 14, 0},
	{"Group reads, SDK, from segments", nameWeir, readRate, []string{nameCeiling}, readRate, 0.7, 0},
	{"Group reads, JSON", nameWeir, jsonRate, messagePeers, readRate, 7, 0},
	{"Filter scan, against JSON reads", nameWeir, scanRate, []string{nameWeir}, jsonRate, 1, 0},
	{"One-record writes, 64 clients", nameWeir, singleRate, []string{nameSynced}, singleRate, 2, 0},
	{"Write to consumer, p50", nameWeir, delayP50, []string{nameSynced}, delayP50, 0, 2},
	{"Write to consumer, p99", nameWeir, delayP99, []string{nameSynced}, delayP99, 0, 2},
	{"Disk", nameWeir, bytesStored, []string{nameJetStream}, bytesStored, 0, 1.0 / 15},
}

func (t target) judge(got results) row {
	peer := slices.MaxFunc(t.peers, func(a, b string) int { return cmp.Compare(got.median(a, t.against), got.median(b, t.against)) })
	ours, theirs := got.median(t.ours, t.figure), got.median(peer, t.against)
	ratio := ours / theirs
	r := row{measure: t.title, weir: fmt.Sprintf("%s = %.3g×", t.format(ours), ratio), peer: t.format(theirs) + ", " + peer}
	if t.atLeast > 0 {
		r.target, r.met = fmt.Sprintf("at least %g×", t.atLeast), ratio >= t.atLeast
	} else if t.atMost > 0 {
		r.target, r.met = fmt.Sprintf("at most %.3g×", t.atMost), ratio <= t.atMost
	}
	return r
}

// report prints each target as met or missed, and then every contender's figures.
func (p *plan) report(out io.Writer, entered []contender, got results, more []row) error {
	var rows []row
	for _, t := range targets {
		if p.wants(t.measure) {
			rows = append(rows, t.judge(got))
		}
	}
	w, table := p.load, tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d records (%s, %d bytes each), %d partitions, %d records a request, %d cores, medians of %d\n\n",
		w.want.count, w.source, w.want.bytes/w.want.count, partitions, perRequest, runtime.NumCPU(), p.runs)
	fmt.Fprintln(table, "Measure\tWeir\tPeer\tTarget\tResult")
	for _, r := range append(rows, more...) {
		result := "MISSED"
		if r.target == "" {
			result = ""
		} else if r.met {
			result = "met"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.measure, r.weir, r.peer, r.target, result)
	}
	for _, c := range entered {
		fmt.Fprintf(table, "\n%s: %s.\n", c.name, c.about)
		for _, f := range []figure{writeRate, readRate, jsonRate, scanRate, singleRate, delayP50, delayP99, bytesStored} {
			if !p.takes(c, f.measure) {
				continue
			}
			name := string(f.measure)
			if f.percentile > 0 {
				name = fmt.Sprint(name, " p", f.percentile)
			}
			fmt.Fprintf(table, "  %s\t%s\n", name, got.spread(c.name, f))
		}
	}
	if p.filter != nil {
		fmt.Fprintf(table, "\nThe filter %s keeps %.2f%%.", p.filter.query, 100*float64(p.filter.want.count)/float64(w.want.count))
	}
	if len(entered) > 0 {
		fmt.Fprintln(table, "\nRates count records. Readers hash each one unparsed, and every record arrived as written.")
	}
	return table.Flush()
}
