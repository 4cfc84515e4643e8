package broker

import (
	"context"
	"slices"
)

// SealKey is the only key that a sealed table takes.
const SealKey = "sealed"

// Seal makes a table refuse every write. Once it returns, each write that will ever be acknowledged can be read.
//
// The table stops listening for its keys, and a last message then follows those in flight. JetStream's own sealing
// would leave no way to wait for them.
func (s Stream) Seal(ctx context.Context) error {
	manage, cancel := context.WithTimeout(ctx, manageTimeout)
	defer cancel()
	stream, err := s.conn.writes.Stream(manage, s.name)
	if err != nil {
		return translate(err)
	}
	cfg, subjects := stream.CachedInfo().Config, []string{s.subject + SealKey}
	if !slices.Equal(cfg.Subjects, subjects) {
		cfg.Subjects = subjects
		if _, err := s.conn.writes.UpdateStream(manage, cfg); err != nil {
			return translate(err)
		}
	}
	return s.Put(ctx, SealKey, nil)
}
