package broker

import "context"

// PurgeKey removes a table's message under key, unless it was stored after through.
func (s Stream) PurgeKey(ctx context.Context, key string, through Seq) error {
	// JetStream takes a sequence of 1 to mean no limit.
	if through == 0 {
		return nil
	}
	return s.call(ctx, "PURGE", map[string]any{"filter": s.subject + key, "seq": through + 1}, nil)
}
