package streams

import (
	"encoding/binary"

	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/broker"
)

// News of a partition is its first and last batches, its number, and its topic's id.
const placedSize = 8 + record.HeaderSize

func (s *Engine) newsSubject() string { return "weir.news." + s.cfg.Region }

// announce tells this gateway's waiters, and other gateways, of a change to a partition's extent.
func (s *Engine) announce(p *partition, e extent) {
	p.learn(e)
	s.grown.Wake(p.key)
	if !p.shared {
		return
	}
	news := e.last.append(e.first.append(make([]byte, 0, 160)))
	news = binary.BigEndian.AppendUint32(news, uint32(p.key.Partition))
	s.cfg.Conn.Broadcast(s.newsSubject(), append(news, p.key.Topic...))
}

func (s *Engine) hearNews(news []byte) {
	if len(news) < 2*placedSize+4 {
		return
	}
	first, ok1 := decodePlaced(news)
	last, ok2 := decodePlaced(news[placedSize:])
	rest := news[2*placedSize:]
	key := log.Key{Topic: string(rest[4:]), Partition: record.PartitionID(binary.BigEndian.Uint32(rest))}
	if ok1 && ok2 {
		s.partition(key).learn(extent{first, last})
		s.grown.Wake(key)
	}
}

func (h placed) append(b []byte) []byte {
	return h.Append(binary.BigEndian.AppendUint64(b, uint64(h.seq)))
}

func decodePlaced(b []byte) (placed, bool) {
	h, err := record.DecodeHeader(b[8:])
	return placed{h, broker.Seq(binary.BigEndian.Uint64(b))}, err == nil
}
