// Package sample makes up JSON log records for demonstrations, tests and benchmarks. They average about 240 bytes and,
// like real logs, come in runs from one service, with a few message templates around values that vary.
package sample

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// Generator gives a sequence of records that its seed fixes. It is not for concurrent use.
type Generator struct {
	rand    *rand.Rand
	seq     int
	clock   time.Time
	service *service
	left    int // records before the service changes
	host    int
	event   int
	request uint32
	user    int
}

// New returns a generator whose first record has "seq":1.
func New(seed uint64) *Generator {
	return &Generator{rand: rand.New(rand.NewPCG(seed, seed)), clock: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)}
}

// Lines returns the next n records as NDJSON.
func (g *Generator) Lines(n int) []byte {
	b := make([]byte, 0, n*256)
	for range n {
		b = append(g.Append(b), '\n')
	}
	return b
}

// Append appends the next record, with no line break. It is an object with the fields seq, time, level, service, host,
// logger, request, user and message. No two have the same seq.
func (g *Generator) Append(b []byte) []byte {
	g.advance()
	e := g.service.events[g.event]
	b = strconv.AppendInt(append(b, `{"seq":`...), int64(g.seq), 10)
	b = g.clock.AppendFormat(append(b, `,"time":"`...), "2006-01-02T15:04:05.000Z")
	b = append(append(b, `","level":"`...), e.level...)
	b = append(append(b, `","service":"`...), g.service.name...)
	b = strconv.AppendInt(append(b, `","host":"node-`...), int64(g.host), 10)
	b = append(append(b, `","logger":"`...), e.logger...)
	b = strconv.AppendUint(append(b, `","request":"`...), uint64(g.request), 16)
	b = strconv.AppendInt(append(b, `","user":"u`...), int64(g.user), 10)
	return append(g.appendMessage(append(b, `","message":"`...), e.message), `"}`...)
}

func (g *Generator) advance() {
	g.seq++
	if g.left == 0 {
		g.service, g.left = &services[g.rand.IntN(len(services))], 20+g.rand.IntN(200)
		g.host, g.event = 1+g.rand.IntN(12), 0
	}
	g.left--
	if g.request == 0 || g.rand.IntN(2) == 0 {
		g.request, g.user = g.rand.Uint32()|1<<31, 1000+g.skewed(5000)
		g.clock = g.clock.Add(time.Duration(g.skewed(400)) * time.Millisecond)
	}
	if g.rand.IntN(2) == 0 {
		g.event = g.skewed(len(g.service.events))
	}
}

// appendMessage fills in a template: # is a number, and @ an address.
func (g *Generator) appendMessage(b []byte, template string) []byte {
	for i := range len(template) {
		switch c := template[i]; c {
		case '#':
			b = strconv.AppendInt(b, int64(1+g.skewed(300)), 10)
		case '@':
			b = strconv.AppendInt(append(b, "192.0.2."...), int64(1+g.user%250), 10)
		default:
			b = append(b, c)
		}
	}
	return b
}

// skewed returns a number below n, and favours the low ones.
func (g *Generator) skewed(n int) int {
	f := g.rand.Float64()
	return int(f * f * f * float64(n))
}
