package cls

import (
	"crypto/sha256"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/access"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

const (
	// The vendor's samples ask for 1000 bytes, which would make a pull of nearly every record.
	minPullBytes = 64 << 10
	// scanTimeout is how long a pull with an EndTime looks for a match before it asks to be retried.
	scanTimeout = 3 * time.Second
	maxScans    = 16384
	// reachedEnd is the NextOffset of a pull that has nothing left before its EndTime.
	reachedEnd = -1
)

type pullRequest struct {
	PartitionID        *record.PartitionID `json:"PartitionId"`
	StartOffset        int64
	StartTime, EndTime int64
	Size               int64
	CompressType       string
	Query              string
}

// scan identifies a pull that was asked to retry. A retry names the same offset, so the dialect remembers how far the
// search got without a match. That stays true for ever, and forgetting it only costs time.
type scan struct {
	topicID   string
	partition record.PartitionID
	from      record.Offset
	end       api.Moment
	query     [sha256.Size]byte
}

func pull(c *call) (Reply, error) {
	p, err := decode[pullRequest](c)
	switch {
	case err != nil:
		return Reply{}, err
	case p.PartitionID == nil:
		return Reply{}, missing("PartitionId")
	case p.CompressType != "" && p.CompressType != "snappy":
		return Reply{}, refuse(badCompressType, api.InvalidArgument, "CompressType is %q; use snappy", api.Clip(p.CompressType))
	}
	topic, err := c.topic("topic_id", c.request.URL.Query().Get("topic_id"))
	if err != nil {
		return Reply{}, err
	}
	request, err := readRequest(topic, p)
	if err != nil {
		return Reply{}, err
	}
	read := access.Topic.Read
	if request.EndTime != "" {
		read = c.readToMatch
	}
	got, err := read(topic, *p.PartitionID, request)
	if err != nil {
		return Reply{}, err
	}
	next := int64(got.NextOffset)
	if got.Done {
		next = reachedEnd
	}
	body, err := encodePull(topic.Topic, got.Chunks, next)
	return Reply{Status: http.StatusOK, ContentType: "application/octet-stream", Body: body}, err
}

func readRequest(topic access.Topic, p pullRequest) (request api.ReadRequest, err error) {
	if err := topic.CheckPartition(*p.PartitionID); err != nil {
		return request, named(err, api.NotFound, noPartition)
	}
	request = api.ReadRequest{Query: p.Query, MaxBytes: int(min(max(p.Size, minPullBytes), api.MaxFetchBytes))}
	if p.EndTime > 0 {
		request.EndTime = api.Moment(strconv.FormatInt(p.EndTime, 10))
	}
	if p.StartOffset > 0 {
		request.Offset = record.Offset(p.StartOffset)
		return request, nil
	}
	start := api.Begin
	if p.StartTime > 0 {
		start = api.Moment(strconv.FormatInt(p.StartTime, 10))
	}
	request.Offset, err = topic.OffsetAt(*p.PartitionID, start)
	return request, err
}

// readToMatch returns records, or says that the end is reached, or asks to be retried. It never returns nothing, since a
// worker with an end time takes that to mean that it has finished.
func (c *call) readToMatch(topic access.Topic, partition record.PartitionID, request api.ReadRequest) (api.ReadReply, error) {
	id := scan{topic.ID, partition, request.Offset, request.EndTime, sha256.Sum256([]byte(request.Query))}
	if reached, ok := c.scanned.Get(id); ok {
		request.Offset = reached
	}
	for began := time.Now(); time.Since(began) < scanTimeout; {
		got, err := topic.Read(partition, request)
		if err != nil || got.Done || len(got.Chunks) > 0 {
			return got, err
		}
		if got.NextOffset <= request.Offset {
			break
		}
		request.Offset = got.NextOffset
		c.scanned.Add(id, got.NextOffset)
	}
	return api.ReadReply{}, api.Errorf(api.RateLimited, "there is nothing to return yet, and EndTime has not been reached; pull again")
}
