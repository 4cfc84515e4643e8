package assignstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

// Leases keeps groups' assignments in Redis. Groups are named by id.
type Leases struct {
	redis redis.UniversalClient
}

// NewLeases uses client, which the caller closes.
func NewLeases(client redis.UniversalClient) *Leases { return &Leases{redis: client} }

// Holder is a consumer, as one who claims to hold a lease.
type Holder struct {
	Group, Name, Lease string
}

// Delivery records how far a fetch has got in a partition.
type Delivery struct {
	Partition record.PartitionKey
	Slot      Slot // as the fetch saw it
	// Next is the offset after the last record handed out. Where the slot is moving, nothing more may be handed out,
	// so it can only lower what was recorded.
	Next record.Offset
}

// Observe reads a group's pulse. The holder's name and lease may be empty.
// Every fetch calls it, so it spares Redis a script and repeats the check of leasePrelude here.
func (l *Leases) Observe(ctx context.Context, h Holder) (Pulse, error) {
	var clock *redis.TimeCmd
	var got *redis.SliceCmd
	// In a transaction, Redis Cluster reads the clock of the node that has the key.
	_, err := l.redis.TxPipelined(ctx, func(p redis.Pipeliner) error {
		got = p.HMGet(ctx, groupKey(h.Group), versionField, "due", memberField+h.Name, deadlineField+h.Name, fetchField+h.Name, "ask", "asking")
		clock = p.Time(ctx)
		return nil
	})
	if err != nil {
		return Pulse{}, unavailable(err)
	}
	// word returns the nth word of the ith field. An absent field has none.
	word := func(i, n int, otherwise string) string {
		value, _ := got.Val()[i].(string)
		if words := strings.SplitN(value, " ", n+2); value != "" && n < len(words) {
			return words[n]
		}
		return otherwise
	}
	now, timeout := clock.Val().UnixMilli(), "0"
	deadline, err := strconv.ParseInt(word(3, 0, "0"), 10, 64)
	if err != nil {
		return Pulse{}, err
	}
	if word(2, 0, "") == h.Lease && deadline > now {
		timeout = word(2, 1, "0")
	}
	return parsePulse([]string{word(0, 0, ""), strconv.FormatInt(now, 10), word(1, 0, "0"), timeout, word(4, 0, ""), word(5, 0, "0"), word(6, 0, "0")})
}

// Renew extends a lease that still holds; one that has run out is never revived. If fetch is not empty it becomes the
// consumer's latest, and earlier ones can deliver no more.
func (l *Leases) Renew(ctx context.Context, h Holder, fetch string) (Pulse, error) {
	reply, err := renewScript.Run(ctx, l.redis, []string{groupKey(h.Group)}, h.Name, h.Lease, fetch).StringSlice()
	if err != nil {
		return Pulse{}, unavailable(err)
	}
	return parsePulse(reply)
}

// parsePulse reads what renewScript returns.
func parsePulse(reply []string) (Pulse, error) {
	const words = 7
	const timeoutBits = 44 // More milliseconds would overflow a Duration.
	if len(reply) != words {
		return Pulse{}, fmt.Errorf("the lease store gave a pulse of %d words, not %d", len(reply), words)
	}
	now, err1 := parseMillis(reply[1])
	due, err2 := parseMillis(reply[2])
	timeout, err3 := strconv.ParseInt(reply[3], 10, timeoutBits)
	ask, err4 := strconv.ParseInt(reply[5], 10, 64)
	asking, err5 := parseMillis(reply[6])
	return Pulse{
		Version: Version(reply[0]), Now: now, Due: due, Fetch: reply[4], Ask: Ask(ask), Asking: asking > now,
		Alive: timeout > 0, Timeout: time.Duration(timeout) * time.Millisecond,
	}, errors.Join(err1, err2, err3, err4, err5)
}

// Deliver records all the deliveries or none. It records them only if the lease holds, the fetch is the consumer's
// latest, and no slot has changed hands or started or stopped moving.
func (l *Leases) Deliver(ctx context.Context, h Holder, fetch string, deliveries []Delivery) (bool, error) {
	args := append(make([]any, 0, 3+3*len(deliveries)), h.Name, h.Lease, fetch)
	for _, d := range deliveries {
		args = append(args, partitionName(d.Partition), stamp(d.Slot), uint64(d.Next))
	}
	ok, err := deliverScript.Run(ctx, l.redis, []string{groupKey(h.Group)}, args...).Bool()
	return ok, unavailable(err)
}

// Granted reports whether a partition is still held under that grant.
func (l *Leases) Granted(ctx context.Context, group string, key record.PartitionKey, grant Version) (bool, error) {
	value, err := l.redis.HGet(ctx, groupKey(group), slotField+partitionName(key)).Result()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	return strings.HasPrefix(value, string(grant)+"+") || strings.HasPrefix(value, string(grant)+"-"), unavailable(err)
}

// Load reads a whole group. If its state is still known, that is reused and not decoded again.
func (l *Leases) Load(ctx context.Context, group string, known State) (Snapshot, error) {
	// The clock is read first, so that a lease can only look younger than it is.
	pulse, err := l.Observe(ctx, Holder{Group: group})
	if err != nil {
		return Snapshot{}, err
	}
	fields, err := l.redis.HGetAll(ctx, groupKey(group)).Result()
	if err != nil {
		return Snapshot{}, unavailable(err)
	}
	s := Snapshot{
		State: known, Now: pulse.Now, Deadlines: map[string]record.Millis{}, Fetched: map[string]record.Millis{},
		Delivered: map[record.PartitionKey]record.Offset{},
	}
	changed := known.Version != Version(fields[versionField])
	if changed {
		s.State = State{Version: Version(fields[versionField])}.Clone()
	}
	for field, value := range fields {
		err := readRest(&s, field, value)
		if err == nil && changed {
			err = readState(&s.State, field, value)
		}
		if err != nil {
			return Snapshot{}, fmt.Errorf("field %q of %s in Redis: %w", field, groupKey(group), err)
		}
	}
	return s, nil
}

// Store replaces from's state with next, and notes when the group is next due a step. It stores nothing, and returns
// false, if the version has changed, or if a member that next drops has renewed, or if more has been delivered from a
// partition that next takes from its owner. New members' leases run from from.Now.
func (l *Leases) Store(ctx context.Context, group string, from Snapshot, next State, due record.Millis) (bool, error) {
	c := change{sets: []any{versionField, string(next.Version), "due", int64(due)}}
	if next.Version != from.Version {
		c.sets = append(c.sets, notesField, encode("", next.Notes))
		c.members(from, next)
		c.slots(from, next)
	}
	args := []any{string(from.Version), string(next.Version), len(c.checks), len(c.sets)}
	args = append(append(append(args, c.checks...), c.sets...), c.deletes...)
	ok, err := storeScript.Run(ctx, l.redis, []string{groupKey(group)}, args...).Bool()
	return ok, unavailable(err)
}

// change is the difference between two states, as fields.
type change struct{ checks, sets, deletes []any }

func (c *change) members(from Snapshot, next State) {
	for name, old := range from.Members {
		if next.Members[name].Lease == old.Lease {
			continue
		}
		c.deletes = append(c.deletes, memberField+name, deadlineField+name, fetchField+name)
		for _, kind := range reportKinds {
			c.deletes = append(c.deletes, reportField(kind, name))
		}
		if deadline := from.Deadlines[name]; deadline <= from.Now {
			c.checks = append(c.checks, deadlineField+name, int64(deadline))
		}
	}
	for name, m := range next.Members {
		if m != from.Members[name] {
			c.sets = append(c.sets, memberField+name, encodeMember(m))
		}
		if m.Restarts(from.Members[name]) {
			c.sets = append(c.sets, deadlineField+name, int64(from.Now.Add(m.Timeout)))
		}
	}
}

func (c *change) slots(from Snapshot, next State) {
	for key := range from.Slots {
		if _, kept := next.Slots[key]; !kept {
			c.deletes = append(c.deletes, slotField+partitionName(key), deliveredField+partitionName(key))
		}
	}
	for key, slot := range next.Slots {
		old, existed := from.Slots[key]
		if existed && old == slot {
			continue
		}
		name := partitionName(key)
		c.sets = append(c.sets, slotField+name, encode(stamp(slot), slot))
		if old.Grant == "" || old.Grant == slot.Grant {
			continue
		}
		c.deletes = append(c.deletes, deliveredField+name)
		// An owner that stays may be fetching at this moment. One that has gone loses its partitions regardless.
		if next.Members[old.Owner].Lease == from.Members[old.Owner].Lease && slot.Owner != old.Owner {
			delivered := ""
			if offset, ok := from.Delivered[key]; ok {
				delivered = strconv.FormatUint(uint64(offset), 10)
			}
			c.checks = append(c.checks, deliveredField+name, delivered)
		}
	}
}

// Drop forgets a group.
func (l *Leases) Drop(ctx context.Context, group string) error {
	return unavailable(errors.Join(
		l.redis.Del(ctx, groupKey(group)).Err(), l.redis.Del(ctx, eventsKey(group)).Err(), l.redis.Del(ctx, samplesKey(group)).Err()))
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.Unavailable, "the lease store did not answer; try again").Because(err)
}
