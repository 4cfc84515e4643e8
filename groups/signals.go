package groups

import "encoding/json"

// A signal tells waiting calls to look again. It carries no facts, so losing one costs only time: every waiting call
// also looks on a timer.
type signal struct {
	Group    string `json:"g"`
	Consumer string `json:"c,omitempty"`
	About    about  `json:"a"`
}

type about int

const (
	assignmentChanged about = iota // for one consumer
	fetchBegun                     // for one consumer, whose earlier fetch is over
	committed                      // for the whole group
)

func (c *Coordinator) signalSubject() string { return "weir.signals." + c.cfg.Region }

// signal wakes calls on every gateway.
func (c *Coordinator) signal(signals ...signal) {
	for _, s := range signals {
		c.signals.Wake(s)
	}
	c.broadcast(signals...)
}

func (c *Coordinator) broadcast(signals ...signal) {
	if !c.cfg.Conn.Shared() || len(signals) == 0 {
		return
	}
	if data, err := json.Marshal(signals); err == nil {
		c.cfg.Conn.Broadcast(c.signalSubject(), data)
	}
}

func (c *Coordinator) hearSignals(data []byte) {
	var signals []signal
	if json.Unmarshal(data, &signals) == nil {
		for _, s := range signals {
			c.signals.Wake(s)
		}
	}
}

func (a *active) tell(consumers []string) {
	signals := make([]signal, len(consumers))
	for i, name := range consumers {
		signals[i] = signal{Group: a.id, Consumer: name, About: assignmentChanged}
	}
	a.signal(signals...)
}
