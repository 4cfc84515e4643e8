package access

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weir/weir/groups"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/codec/ingest"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/topics"
)

// Commit stores a consumer's progress, with no records. It meets no quota and passes through no gate.
func (g Group) Commit(name string, request api.CommitRequest) (api.CommitReply, error) {
	if err := g.call.Require(Consume); err != nil {
		return api.CommitReply{}, err
	}
	if len(request.Writes)+len(request.Reject) > 0 {
		return api.CommitReply{}, errors.New("access: a commit with records must come through CommitRecords")
	}
	return g.commit(name, request, 0)
}

// A commit's JSON takes several times its size while it is decoded, and then some memory for each record, however short that is.
const (
	commitDecodingBytes = 40 << 20
	commitBytesPerEntry = 64
)

// CommitBody is a commit that may carry records, and that may not have been read yet.
type CommitBody struct {
	Wire Wire
	Load func() (api.CommitRequest, error)
}

// CommitRecords is Commit for one that queues, counts and is billed as a write.
func (g Group) CommitRecords(name string, body CommitBody) (api.CommitReply, error) {
	if err := g.call.Require(Consume); err != nil {
		return api.CommitReply{}, err
	}
	if err := g.call.reclassify(WriteClass); err != nil {
		return api.CommitReply{}, err
	}
	// Its size is known only once its batches and its dead letters have been read.
	var request api.CommitRequest
	ticket, err := g.admitWrite(body.Wire, commitDecodingBytes, func() (err error) {
		request, err = body.Load()
		return err
	})
	defer ticket.Leave()
	if err != nil {
		return api.CommitReply{}, err
	}
	entries := len(request.Offsets) + len(request.Reject)
	for _, w := range request.Writes {
		entries += len(w.Records)
	}
	ticket.Shrink(record.MaxRequest + entries*commitBytesPerEntry + writeOverhead)
	return g.commit(name, request, body.Wire.Received())
}

func (g Group) commit(name string, request api.CommitRequest, received int64) (api.CommitReply, error) {
	ctx := g.call.ctx
	if !request.IsAtomic() {
		g.call.turn.Release()
		return g.region.Groups.Commit(ctx, g.group, name, request)
	}
	if len(request.Writes) > 0 {
		if err := cmp.Or(g.call.Require(Write), g.call.CheckWritable()); err != nil {
			return api.CommitReply{}, err
		}
	}
	if len(request.Reject) > 0 {
		if err := g.checkDeadLetters(); err != nil {
			return api.CommitReply{}, err
		}
	}
	var commit *groups.AtomicCommit
	var err error
	g.call.WithoutTurn(func() { commit, err = g.region.Groups.Prepare(ctx, g.group, name, request) })
	if err != nil {
		return api.CommitReply{}, err
	}
	written, err := g.addWrites(commit, request.Writes)
	if err != nil {
		return api.CommitReply{}, err
	}
	var rejected topics.Added
	if len(request.Reject) > 0 {
		rejected, err = commit.Reject(ctx, request.Reject)
	}
	if err == nil && commit.HasRecords() {
		err = g.region.Writer.CheckStorage(ctx, g.call.tenantID())
	}
	if err != nil {
		return api.CommitReply{}, err
	}
	g.call.turn.Release()
	reply, err := commit.Store(ctx)
	if err == nil {
		g.meterCommit(received, written)
		g.meterCopies(rejected)
	}
	return reply, err
}

func (g Group) addWrites(commit *groups.AtomicCommit, writes []api.CommitWrite) ([]topics.Added, error) {
	var all []topics.Added
	var parser ingest.CommitParser
	for i, w := range writes {
		place := fmt.Sprintf("writes[%d]", i)
		if w.Topic == "" {
			return nil, api.Errorf(api.InvalidArgument, "%s.topic is required", place)
		}
		t, err := Logset{g.logset, g.scope}.Topic(w.Topic)
		if err != nil {
			return nil, err
		}
		added, err := commit.Write(g.call.ctx, t.topic, w.KeyField, func(emit func(*record.Record) error) error { return parser.Parse(w, emit) })
		if err != nil {
			return nil, api.Within(place, err)
		}
		all = append(all, added)
	}
	return all, nil
}

// Redrive writes the next of the group's dead letters back to their topics.
func (g Group) Redrive(request api.RedriveRequest) (api.RedriveReply, error) {
	c := g.call
	if err := c.Require(Admin); err != nil {
		return api.RedriveReply{}, err
	}
	if err := cmp.Or(g.checkDeadLetters(), c.CheckWritable()); err != nil {
		return api.RedriveReply{}, err
	}
	ticket, err := g.admitWrite(noWire{}, record.MaxRequest, func() error { return g.region.Writer.CheckStorage(c.ctx, c.tenantID()) })
	defer ticket.Leave()
	if err != nil {
		return api.RedriveReply{}, err
	}
	reply, added, err := g.region.Groups.Redrive(c.ctx, g.group, request)
	if err == nil {
		g.meterCopies(added...)
		g.audit()
	}
	return reply, err
}

// noWire is for a write whose records are in Weir already.
type noWire struct{}

func (noWire) Declared() int64 { return 0 }
func (noWire) Received() int64 { return 0 }
func (noWire) Discard()        {}
