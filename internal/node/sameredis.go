package node

import (
	"context"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/store/peers"
	"github.com/weir/weir/internal/task"
)

const signEvery = 5 * time.Second

// watchSameRedis logs an error for as long as another gateway of the region seems to use a different Redis, in which case
// both would give out the same partitions. Each gateway signs its name in Redis and looks for the others'. It is only
// logged, since a gateway that has lost its link to an emptied Redis looks the same.
func watchSameRedis(client redis.UniversalClient, set *peers.Set, every time.Duration, log *slog.Logger) (stop func()) {
	const prefix, strikes = "weir:gateway:", 3
	missed := map[string]int{}
	tasks := task.NewGroup(log)
	tasks.Repeat("comparing Redis with other gateways", nil, func(ctx context.Context) time.Duration {
		client.Set(ctx, prefix+set.ID(), "", time.Hour) // If this fails, so do the looks below.
		stillMissed := map[string]int{}
		for _, id := range set.Others() {
			found, err := client.Exists(ctx, prefix+id).Result()
			if err != nil || found > 0 {
				continue
			}
			stillMissed[id] = missed[id] + 1
			if stillMissed[id]%strikes == 0 {
				log.Error("another gateway of this region is not using this Redis, so records may repeat; give all the same --redis")
			}
		}
		missed = stillMissed
		return every
	})
	return tasks.Stop
}
