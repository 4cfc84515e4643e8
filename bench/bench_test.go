package main

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir/weir/internal/record"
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

func TestAWorkloadMayBeLargerThanARequest(t *testing.T) {
	w, err := newWorkload(100*perRequest, "")
	if err != nil {
		t.Fatal(err)
	}
	if w.want.bytes <= record.MaxRequest {
		t.Errorf("the workload has only %d bytes", w.want.bytes)
	}
}

func TestATargetIsJudgedOnMediansAgainstTheFasterPeer(t *testing.T) {
	got := results{}
	for name, values := range map[string][]float64{nameWeir: {900, 1, 30}, nameJetStream: {5, 99, 5}, nameRedis: {10, 10, 2}} {
		for _, v := range values {
			got.add(name, writeRate, v)
		}
	}
	for bounds, met := range map[[2]float64]bool{{3, 0}: true, {3.5, 0}: false, {0, 3}: true, {0, 2.5}: false} {
		if r := (target{"", nameWeir, writeRate, messagePeers, writeRate, bounds[0], bounds[1]}).judge(got); r.met != met {
			t.Errorf("bounds of %v gave %+v", bounds, r)
		}
	}
}

func TestTheChosenFilterKeepsAboutOnePercent(t *testing.T) {
	w, err := newWorkload(30*perRequest, "")
	if err != nil {
		t.Fatal(err)
	}
	s, err := newSelection(w, "")
	if err != nil {
		t.Fatal(err)
	}
	if s.want.count < w.want.count/200 || s.want.count > w.want.count/50 {
		t.Errorf("%s keeps %d of %d", s.query, s.want.count, w.want.count)
	}
}
