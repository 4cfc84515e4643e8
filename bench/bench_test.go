package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"
)

func TestARateIsGivenOnlyIfEveryRecordArrived(t *testing.T) {
	want := newRequest([][]byte{[]byte("a"), []byte("b")}).tally
	for arrived, whole := range map[string]bool{"ab": true, "ba": true, "a": false, "aa": false, "abb": false, "ac": false} {
		var workers []worker
		for _, c := range []byte(arrived) {
			workers = append(workers, func(_ context.Context, t *tally) error { t.add([]byte{c}); return nil })
		}
		if _, err := race(t.Context(), workers, want); (err == nil) != whole {
			t.Errorf("%q gave %v", arrived, err)
		}
	}
}

func TestAFileIsRepeatedToFillTheWorkload(t *testing.T) {
	const records = (distinctRequests+2)*perRequest + 7
	file := filepath.Join(t.TempDir(), "records.ndjson")
	if err := os.WriteFile(file, []byte("1\r\n2\r\n\r\n3"), 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := newWorkload(records, file)
	if err != nil {
		t.Fatal(err)
	}
	var shared tally
	for partition := range partitions {
		for r := range w.share(partition) {
			shared.merge(r.tally)
		}
	}
	if shared != w.want || shared.count != records || shared.bytes != records {
		t.Errorf("the partitions get %+v of %+v; want %d records of a byte each", shared, w.want, records)
	}
}
