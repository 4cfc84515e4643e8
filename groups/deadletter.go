package groups

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/groups/internal/rules"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/store/catalog"
	"github.com/weir/weir/internal/topics"
)

const maxDeliveries = 100

// applyDeadLetter takes nil for no change.
func (c *Coordinator) applyDeadLetter(g *Group, settings *api.DeadLetter) error {
	switch {
	case settings == nil:
	case *settings == api.DeadLetter{}:
		g.DeadLetterTopic, g.MaxDeliveries = "", 0
	case settings.Topic == "":
		return api.Errorf(api.InvalidArgument, "dead_letter.topic is required; give a topic of this logset, or an empty dead_letter for none")
	case settings.MaxDeliveries < 0 || settings.MaxDeliveries > maxDeliveries:
		return api.Errorf(api.InvalidArgument, "dead_letter.max_deliveries is %d; give 1 to %d, or leave it out", settings.MaxDeliveries, maxDeliveries)
	default:
		t := c.cfg.Directory.Lookup(g.Parent, settings.Topic)
		if t == nil {
			return api.Errorf(api.NotFound, "topic %q in dead_letter does not exist in this logset; create it first", api.Clip(settings.Topic))
		}
		g.DeadLetterTopic, g.MaxDeliveries = t.ID, settings.MaxDeliveries
	}
	return c.checkDeadLetter(g)
}

func (c *Coordinator) checkDeadLetter(g *Group) error {
	if t := c.cfg.Directory.Lookup(g.Parent, g.DeadLetterTopic); t != nil && slices.Contains(g.Topics, t.ID) {
		return api.Errorf(api.InvalidArgument, "group %q cannot both read topic %q and have it in dead_letter; use another topic", g.Name, t.Name)
	}
	return nil
}

func (gc *groupCache) deadLetterTopic(ctx context.Context) (*topics.Topic, error) {
	t, err := catalog.Find(ctx, gc.cfg.Catalog, func() *topics.Topic {
		if g := gc.groups.Get(gc.id); g != nil {
			return gc.cfg.Directory.Lookup(g.Parent, g.DeadLetterTopic)
		}
		return nil
	})
	if t == nil && err == nil {
		err = api.Errorf(api.Conflict, "the group has no dead-letter topic; give it one with dead_letter")
	}
	return t, err
}

// deadLetters is a source of the records at some offsets, each with its reason. It leaves out those that have expired or been lost.
func (gc *groupCache) deadLetters(ctx context.Context, p *plan, reasons map[partitionKey]map[record.Offset]string) topics.Source {
	return func(emit func(*record.Record) error) error {
		for _, key := range slices.SortedFunc(maps.Keys(reasons), p.byName) {
			offsets := slices.Sorted(maps.Keys(reasons[key]))
			err := gc.readOffsets(ctx, p.topics[key.Topic].Source(key.Partition), offsets, func(offset record.Offset, r *record.Record) error {
				at := api.Position{PartitionRef: p.ref(key), Offset: offset}
				return emit(deadLetter(r, at, p.group.Name, reasons[key][offset]))
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// readOffsets passes fn the records at offsets, which are sorted.
func (gc *groupCache) readOffsets(ctx context.Context, source log.Source, offsets []record.Offset,
	fn func(record.Offset, *record.Record) error,
) error {
	// Offsets this close together are read in one go.
	const nearby = 1024
	if err := gc.cfg.Reader.Refresh(ctx, source.Topic, log.Fresh); err != nil {
		return err
	}
	for len(offsets) > 0 {
		far, _ := slices.BinarySearch(offsets, offsets[0]+nearby)
		run, err := gc.cfg.Reader.Read(ctx, source, offsets[0], log.Selection{Until: offsets[far-1] + 1}, log.NewBudget(api.DefaultFetchBytes))
		if err != nil {
			return err
		}
		if run.Next == offsets[0] {
			return api.Errorf(api.Unavailable, "offset %d of partition %d of topic %q cannot be read yet; try again", run.Next, source.Partition, source.Name)
		}
		err = record.EachIn(run.Chunks, func(offset record.Offset, r *record.Record) error {
			if _, wanted := slices.BinarySearch(offsets, offset); wanted {
				return fn(offset, r)
			}
			return nil
		})
		if err != nil {
			return err
		}
		passed, _ := slices.BinarySearch(offsets, run.Next)
		offsets = offsets[passed:]
	}
	return nil
}

// deadLetterHeaders are those that a dead letter gains. They may take it past the limits on a writer's headers.
var deadLetterHeaders = [...]string{api.TopicHeader, api.PartitionHeader, api.OffsetHeader, api.GroupHeader, api.ReasonHeader}

func deadLetter(r *record.Record, at api.Position, group, reason string) *record.Record {
	reason = strings.ToValidUTF8(reason[:min(len(reason), api.MaxReason)], "")
	letter := *r
	letter.Meta = slices.Clone(r.Meta)
	for i, value := range [len(deadLetterHeaders)]string{at.Topic, fmt.Sprint(at.Partition), fmt.Sprint(at.Offset), group, reason} {
		letter.Meta = record.AppendHeader(letter.Meta, record.MetaHeader{Name: []byte(deadLetterHeaders[i]), Value: []byte(value)})
	}
	return &letter
}

// original undoes deadLetter. It reports false for a record that does not end in a dead letter's headers.
func original(letter *record.Record) (r record.Record, topic, group string, is bool) {
	headers := slices.Collect(record.Headers(letter.Meta))
	if len(headers) < len(deadLetterHeaders) {
		return r, "", "", false
	}
	var added []byte
	values := map[string]string{}
	for i, h := range headers[len(headers)-len(deadLetterHeaders):] {
		added = record.AppendHeader(added, record.MetaHeader{Name: []byte(deadLetterHeaders[i]), Value: h.Value})
		values[deadLetterHeaders[i]] = string(h.Value)
	}
	r = *letter
	r.Meta, is = bytes.CutSuffix(letter.Meta, added)
	return r, values[api.TopicHeader], values[api.GroupHeader], is
}

// describeDeadLetters goes by this gateway's copy of the checkpoints.
func (gc *groupCache) describeDeadLetters(ctx context.Context, p *plan, page *api.GroupPage) error {
	t := gc.cfg.Directory.Lookup(p.group.Parent, p.group.DeadLetterTopic)
	if t == nil {
		return nil
	}
	redriven, err := gc.checkpoints.load(ctx, t.Keys(), log.Recent)
	if err != nil {
		return err
	}
	for i, key := range t.Keys() {
		bounds, err := gc.cfg.Reader.Bounds(ctx, key, log.Recent)
		if err != nil {
			return err
		}
		page.DeadLetters += uint64(bounds.End - min(max(redriven[i].Offset, bounds.Start), bounds.End))
	}
	checkpoints, err := gc.checkpoints.load(ctx, p.Partitions, log.Recent)
	if count, _ := rules.DeadLettersInARow(checkpoints); p.CountCrashes && count >= rules.MaxDeadLettersInARow {
		page.DeadLettersStopped = fmt.Sprintf("%d records in a row have crashed the consumers, with no commit between, so the consumers "+
			"are taken to be at fault; no more are dead-lettered until one of them commits", count)
	}
	return err
}
