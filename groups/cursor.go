package groups

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/weir/weir/assignstore"
	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

const (
	cursorVersion = 1
	sealSize      = 12
)

// cursor is all that a consumer's next fetch needs to know of its last, which is why any gateway can answer it.
//
// On the wire it is base64url of: a version; the turn; for each topic its id, a count, and that many partitions with
// their positions; and a seal. The seal is an HMAC under the group's secret, so a cursor that was damaged, or
// made for another group, can never move a checkpoint.
type cursor struct {
	turn      int // which of the consumer's partitions is read first
	positions map[partitionKey]rules.Position
	dropped   map[partitionKey]bool // taken out on reading, because the group no longer subscribes to them
}

func (g *Group) seal(content []byte) []byte {
	mac := hmac.New(sha256.New, []byte(g.Secret))
	mac.Write(content)
	return mac.Sum(nil)[:sealSize]
}

func (g *Group) encodeCursor(c cursor) string {
	byTopic := map[string][]record.PartitionID{}
	for key := range c.positions {
		byTopic[key.Topic] = append(byTopic[key.Topic], key.Partition)
	}
	b := binary.AppendUvarint([]byte{cursorVersion}, uint64(c.turn))
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		id, _ := uuid.Parse(topic) // Weir made it.
		b = binary.AppendUvarint(append(b, id[:]...), uint64(len(byTopic[topic])))
		slices.Sort(byTopic[topic])
		for _, p := range byTopic[topic] {
			at := c.positions[partitionKey{Topic: topic, Partition: p}]
			for _, n := range [...]uint64{uint64(p), uint64(at.Epoch), uint64(at.Next), uint64(at.Skipped)} {
				b = binary.AppendUvarint(b, n)
			}
		}
	}
	return base64.RawURLEncoding.EncodeToString(append(b, g.seal(b)...))
}

// decodeCursor takes the empty text as a cursor with no positions.
func (g *Group) decodeCursor(text string) (cursor, error) {
	if text == "" {
		return cursor{}, nil
	}
	b, err := base64.RawURLEncoding.DecodeString(text)
	if split := len(b) - sealSize; err == nil && split > 0 && hmac.Equal(b[split:], g.seal(b[:split])) {
		if c, ok := parseCursor(b[:split]); ok {
			return c, nil
		}
	}
	return cursor{}, api.Errorf(api.InvalidCursor, "cursor is damaged, or is not from group %q; pass the one from the "+
		"last fetch unchanged, or leave it out to go on from the checkpoints", g.Name)
}

func parseCursor(b []byte) (cursor, bool) {
	ok := len(b) > 0 && b[0] == cursorVersion
	if !ok {
		return cursor{}, false
	}
	b = b[1:]
	number := func() uint64 {
		v, n := binary.Uvarint(b)
		b, ok = b[max(n, 0):], ok && n > 0
		return v
	}
	c := cursor{turn: int(number() % (maxGroupPartitions + 1)), positions: map[partitionKey]rules.Position{}}
	for ok && len(b) >= len(uuid.Nil) {
		topic := uuid.UUID(b).String()
		b = b[len(uuid.Nil):]
		for count := number(); ok && count > 0; count-- {
			key := partitionKey{Topic: topic, Partition: record.PartitionID(number())}
			c.positions[key] = rules.Position{Epoch: assignstore.Epoch(number()), Next: record.Offset(number()), Skipped: record.Offset(number())}
		}
	}
	return c, ok && len(b) == 0
}
