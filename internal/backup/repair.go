package backup

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/groupstate"
	"github.com/weir/weir/internal/log"
	"github.com/weir/weir/internal/log/journal"
	"github.com/weir/weir/internal/log/journal/state"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/regions"
)

// repairReadTime keeps a repair quick in an emergency. What is known to be damaged, or is missing, is always found.
const repairReadTime = 20 * time.Second

// Repair checks what the deployment stores, and returns what has no good copy. If asked to, it gives that up.
func (s *Service) Repair(ctx context.Context, request api.RepairRequest) (api.Repair, error) {
	if request.AcceptLoss {
		if err := s.checkNoCopyIsAwaited(ctx); err != nil {
			return api.Repair{}, err
		}
	}
	var readUntil time.Time
	if !request.ReadAll {
		readUntil = time.Now().Add(repairReadTime)
	}
	report := api.Repair{Losses: []api.Loss{}, Accepted: request.AcceptLoss}
	keyless := map[string][]state.Loss{} // by region
	for _, region := range s.cfg.Regions.All() {
		var err error
		keyless[region.Name], err = region.Engine.RepairKeyless(ctx, request.AcceptLoss)
		if err != nil {
			return api.Repair{}, err
		}
	}
	for conn := range s.conns() {
		losses, err := conn.Losses(ctx)
		if err == nil && request.AcceptLoss {
			err = conn.AcceptLosses(ctx)
		}
		if err != nil {
			return api.Repair{}, err
		}
		report.Losses = append(report.Losses, losses...)
	}
	for _, region := range s.cfg.Regions.All() {
		l, err := s.readLayout(ctx, region)
		if err != nil {
			return api.Repair{}, err
		}
		found, err := region.Engine.Repair(ctx, journal.Repair{Accept: request.AcceptLoss, ReadUntil: readUntil, Shapes: l.shapes, Fence: l.fence})
		if err != nil {
			return api.Repair{}, err
		}
		found.Records = append(found.Records, keyless[region.Name]...)
		report.Losses = append(report.Losses, s.describe(ctx, region.Name, l, found)...)
		report.CheckedBytes += found.CheckedBytes
		report.UncheckedBytes += found.UncheckedBytes
	}
	if request.AcceptLoss {
		for _, loss := range report.Losses {
			s.cfg.Log.Warn("a loss has been accepted", "loss", loss)
		}
	}
	return report, nil
}

// checkNoCopyIsAwaited keeps an operator from giving up what a node that is dead, or is being rebuilt from, may still have.
func (s *Service) checkNoCopyIsAwaited(ctx context.Context) error {
	if s.cfg.Status == nil {
		return nil
	}
	status, err := s.cfg.Status(ctx)
	if err != nil {
		return err
	}
	for _, node := range status.Nodes {
		if len(status.Nodes) > 1 && !node.CaughtUp {
			return api.Errorf(api.Conflict, "node %s is dead or behind, so a good copy may yet turn up; "+
				"wait until weir cluster status shows it caught up, or remove it", node.Name)
		}
	}
	return nil
}

func (s *Service) readLayout(ctx context.Context, region *regions.Region) (layout, error) {
	docs, err := s.readCatalog(ctx, region.Name+catalogSuffix)
	if err != nil {
		return layout{}, err
	}
	return newLayout(docs.each)
}

func (l layout) shapes(journal int) map[string]state.Shape {
	shapes := map[string]state.Shape{}
	for _, id := range l.byJournal()[journal] {
		t := l.topics[id]
		shapes[id] = state.Shape{Tenant: t.Tenant, Partitions: len(t.Partitions), Routing: t.Version}
	}
	return shapes
}

// fence puts a journal's checkpoints into new tenures, as a restore does.
func (l layout) fence(journal int, stored map[string][]log.Checkpoint) (map[string][]log.Checkpoint, error) {
	before := checkpoints{}
	for group, list := range stored {
		for _, cp := range list {
			decoded, err := groupstate.DecodeCheckpoint(cp.Value, cp.Revision)
			if err != nil {
				return nil, err
			}
			if l.topics[cp.Key.Topic] != nil {
				before[checkpointKey{group, cp.Key}] = decoded
			}
		}
	}
	fenced := map[string][]log.Checkpoint{}
	for key, cp := range before.fenced(l, func(log.Key) record.Offset { return math.MaxInt64 }) {
		if l.journalOf(key.Topic) == journal {
			fenced[key.group] = append(fenced[key.group], log.Checkpoint{Key: key.Key, Value: cp.Encode()})
		}
	}
	return fenced, nil
}

// describe puts a region's findings in the operator's terms.
func (s *Service) describe(ctx context.Context, region string, l layout, found journal.Findings) (losses []api.Loss) {
	for _, end := range found.Ends {
		what := "all that it held"
		if end.After != 0 {
			what = "what it took after " + time.UnixMilli(int64(end.After)).UTC().Format("2006-01-02T15:04:05.000Z")
		}
		touched := l.byJournal()[end.Journal]
		description := fmt.Sprintf("journal %d has lost %s: any records and commits of its topics. "+
			"Each of their partitions skips %d offsets, and groups go on from their earlier commits", end.Journal, what, end.Offsets)
		losses = append(losses, api.Loss{Region: region, Description: description})
		var logsets []api.Loss
		for _, id := range touched {
			loss := s.lossIn(ctx, region, l, id)
			loss.Topic, loss.Description = "", fmt.Sprintf("this logset is on journal %d", end.Journal)
			logsets = append(logsets, loss)
		}
		slices.SortFunc(logsets, func(a, b api.Loss) int {
			return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Logset, b.Logset))
		})
		losses = append(losses, slices.Compact(logsets)...)
	}
	for _, lost := range found.Records {
		if l.topics[lost.Key.Topic] == nil {
			continue
		}
		loss := s.lossIn(ctx, region, l, lost.Key.Topic)
		loss.Partition, loss.From, loss.To = lost.Key.Partition, lost.From, lost.To
		loss.Description = fmt.Sprintf("%d records", lost.To-lost.From)
		losses = append(losses, loss)
	}
	return losses
}

func (s *Service) lossIn(ctx context.Context, region string, l layout, topicID string) api.Loss {
	t := l.topics[topicID]
	loss := api.Loss{Region: region, Tenant: t.Tenant, Topic: t.Name}
	if tenant, err := s.cfg.Tenancy.Find(ctx, t.Tenant); err == nil {
		loss.Tenant = tenant.Name
	}
	if logset := l.logsets[t.Parent]; logset != nil {
		loss.Logset = logset.Name
	}
	return loss
}
