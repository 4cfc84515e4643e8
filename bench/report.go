package main

import (
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"
)

// report prints each contender's rates, and Weir's as a multiple of each peer's.
func report(out io.Writer, w *workload, results []rates) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d records (%s, %d bytes each), %d partitions, %d records a request, %d cores\n\n",
		w.want.count, w.source, w.want.bytes/w.want.count, partitions, perRequest, runtime.NumCPU())
	fmt.Fprintf(table, "records a second\t%s", contenders[0].name)
	for _, peer := range contenders[1:] {
		fmt.Fprintf(table, "\t%s\tratio", peer.name)
	}
	for i, m := range measures {
		fmt.Fprintf(table, "\n%s\t%.0f k", m.name, results[0][i]/1000)
		for _, peer := range results[1:] {
			fmt.Fprintf(table, "\t%.0f k\t%.1f×", peer[i]/1000, results[0][i]/peer[i])
		}
	}
	fmt.Fprint(table, "\n\n")
	for _, c := range contenders {
		fmt.Fprintf(table, "%s: %s.\n", c.name, c.about)
	}
	fmt.Fprintln(table, "A peer has one format, so its two reads are the same work. Reads commit, and hash each record unparsed.")
	fmt.Fprintln(table, "Every record arrived, as written.")
	return table.Flush()
}
