package config

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/log/journal"
)

// AddFlags declares the settings. Load derives the variables and the file's keys from them.
func AddFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.String(configFlag, "", "read settings from this YAML `FILE`")
	flags.String("data", "./weir-data", "keep records, tenants and secrets in this `DIR`")
	flags.String("public", "127.0.0.1:7480", "`ADDR` of the public listener")
	flags.String("internal", "127.0.0.1:7481", "`ADDR` of the internal listener, which also takes the operator's calls")
	flags.String("public-endpoint", "", "`URL` at which callers reach the public listener, if through a proxy or a name")
	flags.String("internal-endpoint", "", "`URL` at which callers reach the internal listener")
	flags.String("tls-cert", "", "serve TLS on both listeners, with the certificate chain in this PEM `FILE`")
	flags.String("tls-key", "", "PEM `FILE` with the certificate's private key")
	flags.String("public-tls-cert", "", "serve TLS on the public listener with this PEM `FILE`, in place of --tls-cert")
	flags.String("public-tls-key", "", "PEM `FILE` with its private key")
	flags.String("internal-tls-cert", "", "serve TLS on the internal listener with this PEM `FILE`, in place of --tls-cert")
	flags.String("internal-tls-key", "", "PEM `FILE` with its private key")
	flags.String("trusted-proxies", "", "believe forwarding headers from these addresses or `CIDRS`, with commas")
	flags.String("kafka-public", "", "`address` for Kafka's clients on the public network (default off)")
	flags.String("kafka-internal", "", "`address` for Kafka's clients on the internal network (default off)")
	flags.String("kafka-public-endpoint", "", "`HOST:PORT` that Kafka's clients are told for the public network, if through a balancer")
	flags.String("kafka-internal-endpoint", "", "`HOST:PORT` that Kafka's clients are told for the internal network, if through a balancer")
	flags.Int("max-connections", 0, "hold at most `N` connections on each listener (default from the descriptor limit)")
	flags.String("regions", "local", "`NAMES` of the regions served here, with commas; the first is the default")
	flags.Int("journals", 4, "spread each region's new logsets over `N` journals")
	flags.Duration("flush-after", journal.DefaultFlushAfter, "move a record from its journal to a segment within this `DURATION`")
	flags.Int("segment-bytes", journal.DefaultSegmentBytes, "move about `N` bytes of a journal to a segment at a time")
	flags.String("object-store", "", "keep segments in the bucket at this `URL`: s3://BUCKET/PREFIX?endpoint=URL&region=R (default none)")
	flags.Int("cache-bytes", 0, "cache `N` bytes of segments for each region (default 32 MiB, or 128 MiB with a bucket)")
	flags.String("redis", "", "keep leases in the Redis at this redis:// or rediss:// `URL` (default embedded)")
	flags.String("nats", "", "keep records in the NATS at this `URL`, or several with commas (default embedded)")
	flags.String("nats-creds", "", "authenticate to NATS with this .creds `FILE`")
	flags.String("nats-tls-ca", "", "PEM `FILE` of the authorities to trust for NATS")
	flags.String("nats-tls-cert", "", "PEM `FILE` with a client certificate for NATS")
	flags.String("nats-tls-key", "", "PEM `FILE` with its private key")
	flags.Int("nats-replicas", 0, "keep `N` copies of each new stream (default 3 if NATS is a cluster, or else 1)")
	flags.String("node", "", "this node's `NAME` in a cluster of embedded NATS servers")
	flags.String("cluster-listen", "", "`ADDR` at which the other nodes reach this one")
	flags.String("cluster-peers", "", "the nodes' cluster `ADDRS`, with commas; this one's may be among them")
	flags.String("cluster-tls-ca", "", "PEM `FILE` of the authority that signed the nodes' certificates")
	flags.String("cluster-tls-cert", "", "use TLS between nodes, with the certificate in this PEM `FILE`")
	flags.String("cluster-tls-key", "", "PEM `FILE` with its private key")
	flags.Duration("heal-after", 10*time.Minute, "rebuild a node's copies on another once it has been dead for this `DURATION`")
	flags.String("log-level", "info", "least `LEVEL` to log: debug, info, warn or error")
	flags.Bool("demo", false, "add a demo tenant and a topic of sample records, and print calls to try")
}
