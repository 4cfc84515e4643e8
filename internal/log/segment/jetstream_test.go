package segment_test

import (
	"testing"

	"github.com/weir/weir/internal/log/segment"
	"github.com/weir/weir/internal/log/segment/storetest"
	"github.com/weir/weir/internal/testkit"
)

func TestJetStreamIsAStore(t *testing.T) {
	t.Parallel()
	conn := testkit.Broker(t)
	storetest.Run(t, func(name string) segment.Store { return segment.NewJetStream(conn, name) })
}
