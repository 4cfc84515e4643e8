package broker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
)

// Losses lists what is lost of the streams that are neither journals nor object streams.
func (c *Conn) Losses(ctx context.Context) ([]api.Loss, error) {
	described, err := c.findLosses(ctx)
	if err != nil {
		return nil, err
	}
	var losses []api.Loss
	for _, stream := range slices.Sorted(maps.Keys(described)) {
		losses = append(losses, api.Loss{Region: regionOf(stream), Description: described[stream]})
	}
	return losses, nil
}

// AcceptLosses gives up what Losses lists, so that the calls which need those streams work again.
func (c *Conn) AcceptLosses(ctx context.Context) error {
	described, err := c.findLosses(ctx)
	if err != nil {
		return err
	}
	for name := range described {
		stream := c.streamNamed(name)
		if err := stream.Recreate(ctx); err != nil {
			return err
		}
		err := stream.ChangeMark(ctx, func(mark *Mark) error {
			mark.Loss = ""
			return nil
		})
		if err != nil {
			return err
		}
		c.loggedLosses.Delete(name)
		c.logger().Warn("a loss has been accepted", "stream", name, "loss", described[name])
	}
	return nil
}

// findLosses describes each loss, by stream.
func (c *Conn) findLosses(ctx context.Context) (map[string]string, error) {
	for _, table := range c.watched.Range {
		if err := table.(*WatchedTable).check(ctx); err != nil {
			return nil, err
		}
	}
	described, err := c.markedLosses(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := c.loadInventory(ctx, 0); err != nil {
		return nil, err
	}
	for name, kind := range c.inventory.listedStreams() {
		if kind == journalStream || kind == objectStream || described[name] != "" {
			continue
		}
		_, _, err := c.streamNamed(name).Range(ctx)
		if errors.Is(err, ErrLost) {
			described[name] = "all of stream " + name + " is lost; accepting that makes it anew, empty"
			c.logLoss(name, described[name])
		} else if err != nil && !errors.Is(err, ErrNoStream) {
			return nil, err
		}
	}
	return described, nil
}

// markedLosses describes the losses that the tables' marks hold, by stream.
func (c *Conn) markedLosses(ctx context.Context) (map[string]string, error) {
	described := map[string]string{}
	marks := c.SystemTable(marksTable)
	if _, _, err := marks.Range(ctx); errors.Is(err, ErrNoStream) {
		return described, nil
	} else if err != nil {
		return nil, err
	}
	err := marks.Scan(ctx, "", func(m Message) error {
		var mark Mark
		if err := json.Unmarshal(m.Data, &mark); err != nil {
			return err
		}
		delete(described, m.Key) // A replica that is behind may have given an earlier mark.
		if mark.Loss != "" {
			described[m.Key] = mark.Loss
		}
		return nil
	})
	return described, err
}

// addLosses completes a survey with what its streams have lost.
func (c *Conn) addLosses(ctx context.Context, survey *Survey) {
	survey.Lost, survey.Unsure = c.lostStreams(ctx, survey.Streams)
	for _, name := range survey.Lost {
		c.logLoss(name, ErrLost.Error())
	}
	marks := c.SystemTable(marksTable).name
	at := slices.IndexFunc(survey.Streams, func(s StreamState) bool { return s.Name == marks })
	// The survey shows a stream with no leader in any case, and asking it would only wait.
	if at < 0 || survey.Streams[at].Leader == "" {
		return
	}
	var err error
	survey.Damaged, err = c.markedLosses(ctx)
	survey.Unsure = survey.Unsure || err != nil
}

// logLoss tells of a stream's loss once.
func (c *Conn) logLoss(stream, description string) {
	if _, logged := c.loggedLosses.LoadOrStore(stream, true); !logged {
		c.logger().Error("stored data is lost; run weir repair", "stream", stream, "loss", description)
	}
}

func (c *Conn) logger() *slog.Logger {
	if log := c.log.Load(); log != nil {
		return log
	}
	return slog.New(slog.DiscardHandler)
}

// regionOf returns the region in a stream's name. The control store's streams have none.
func regionOf(stream string) string {
	region, _, found := strings.Cut(strings.TrimPrefix(stream, streamPrefix), "_")
	if !found {
		return ""
	}
	return region
}
