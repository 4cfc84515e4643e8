package rules

import "github.com/weir/weir/internal/api"

// Shared is joins and leaves, each of another consumer, that take one step together.
type Shared []*SharedEvent

// SharedEvent is one of them. It must change nothing if it fails.
type SharedEvent struct {
	Event Event
	Err   error // set by Apply
}

// Reason is why a step was taken, and whom that is about.
type Reason struct {
	Cause    api.Cause
	Consumer string
	By       string // who removed it
}

// Apply is all of them as one event. It fails only if each does.
func (events *Shared) Apply(s *step) error {
	before := Reason{Cause: s.cause, Consumer: s.consumer}
	var reasons []Reason
	var failures []error
	for _, e := range *events {
		s.cause, s.consumer = "", ""
		e.Err = e.Event(s)
		if e.Err != nil {
			failures = append(failures, e.Err)
		} else if s.cause != "" {
			reasons = append(reasons, Reason{Cause: s.cause, Consumer: s.consumer})
		}
	}
	s.cause, s.consumer = before.Cause, before.Consumer
	if len(reasons) > 0 {
		s.setCause(reasons[0].Cause, reasons[0].Consumer)
		s.others = reasons[1:]
	}
	if len(failures) > 0 && len(failures) == len(*events) {
		return failures[0]
	}
	return nil
}
