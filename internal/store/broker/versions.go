package broker

import "fmt"

// A release is a line of nats-server versions, such as 2.11.
type release struct{ major, minor int }

// The first releases with what Weir relies on. docs/nats.md says what is tested.
var (
	batchGetsSince = release{2, 11}
	// A snapshot is a list of messages. An older one is a copy of the stream's files, which every release restores.
	messageSnapshotsSince = release{2, 15}
)

func (r release) String() string { return fmt.Sprint(r.major, ".", r.minor) }

// newerThan reports whether a server of a version such as "2.11.4" lacks what came with r. A version that cannot be
// read, as that of a server which is not connected, lacks nothing.
func (r release) newerThan(version string) bool {
	var server release
	_, err := fmt.Sscanf(version, "%d.%d", &server.major, &server.minor)
	if err != nil {
		return false
	}
	return server.major < r.major || server.major == r.major && server.minor < r.minor
}

// serverVersion is that of the server at the other end now. Others in its cluster may differ during an upgrade.
func (c *Conn) serverVersion() string { return c.writes.Conn().ConnectedServerVersion() }

// batchGetsCanHang reports whether the server is one in which a batch get that meets a publish can stop the stream for good.
// They take the stream's read lock twice.
func (c *Conn) batchGetsCanHang() bool {
	version := c.serverVersion()
	return version == "2.12.0" || version == "2.12.1"
}
