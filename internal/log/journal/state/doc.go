// Package state is what a journal's entries add up to. It is pure: it has no clock, store or goroutine, so every gateway
// that applies the same entries holds the same state.
//
// An entry is a list of requests, and then the frames of the writes among them. A request is not yet a fact: Apply decides
// whether it counts, and numbers its records. So a sequencer only has to put requests in order, and learns their outcomes
// as any other gateway would. The price is that these rules are part of the stored format.
//
// A partition's records lie in up to three places, the oldest first:
//
//	Start          Format1End                 Tail[0].First           End
//	  | format-1 stream | the topic's pieces of segments | the journal's entries |
package state
