package broker

import (
	"context"
	"errors"
)

// Recreate is Create that also makes a stream anew which has been lost. The caller must be able to tell what it lacks.
func (s Stream) Recreate(ctx context.Context) error {
	err := s.Create(ctx)
	if !errors.Is(err, ErrLost) {
		return err
	}
	if err := s.conn.unlist(ctx, s.name); err != nil {
		return err
	}
	return s.Create(ctx)
}
