package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/regions"
)

var (
	bucketUp       = bucketDesc("up", "Whether the bucket answers this gateway.")
	bucketRequests = bucketDesc("requests_total", "Requests that this gateway sent to the bucket, retries included.", "operation")
	bucketFailures = bucketDesc("failures_total", "Those of them that failed.", "operation")
	bucketTraffic  = bucketDesc("traffic_bytes_total", "Bytes of objects that this gateway put or got.", "operation")
	bucketStored   = bucketDesc("stored_bytes", "The size of the segments in use that the bucket has.")
	bucketPending  = bucketDesc("pending_bytes", "The size of the segments that are still only on local disk.")
	manifestAge    = bucketDesc("manifest_age_seconds", "How much a restore from the bucket would lose. One gateway of the region gives it.")
)

func bucketDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("weir_bucket_"+name, help, append([]string{"region"}, labels...), nil)
}

// WatchBucket adds the series of a region that has a bucket.
func (m *Metrics) WatchBucket(r *regions.Region, manifestAge func() (time.Duration, bool)) {
	m.registry.MustRegister(bucketWatch{r, manifestAge})
}

// bucketWatch is a collector that reads this gateway's memory.
type bucketWatch struct {
	region      *regions.Region
	manifestAge func() (age time.Duration, known bool)
}

// Describe names nothing, since every region has the same series.
func (bucketWatch) Describe(chan<- *prometheus.Desc) {}

// Collect gives the region's series.
func (w bucketWatch) Collect(out chan<- prometheus.Metric) {
	name, stats := w.region.Name, w.region.Bucket.Stats()
	out <- flag(bucketUp, !stats.Away, name)
	for operation, count := range stats.Requests {
		out <- counted(bucketRequests, count, name, operation)
		out <- counted(bucketFailures, stats.Failures[operation], name, operation)
	}
	out <- counted(bucketTraffic, stats.BytesPut, name, "put")
	out <- counted(bucketTraffic, stats.BytesGot, name, "get")
	var all, stored int64
	for _, journal := range w.region.Engine.Stats() {
		all, stored = all+journal.SegmentBytes, stored+journal.BucketBytes
	}
	out <- gauge(bucketStored, float64(stored), name)
	out <- gauge(bucketPending, float64(all-stored), name)
	if age, known := w.manifestAge(); known {
		out <- gauge(manifestAge, age.Seconds(), name)
	}
}
