package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/task"
)

// A copy of a busy stream is always a moment behind, so one that seems to be is looked at again.
const (
	secondLooks     = 3
	secondLookPause = 150 * time.Millisecond
)

// nodeReport is what one live node says of itself.
type nodeReport struct {
	version string
	leader  string // of the cluster, as this node sees it
	routes  []string
	disk    diskReport
	streams map[string]server.StreamDetail
	health  health
}

// health is the outcome of NATS's own check of a server.
type health struct {
	problem string            // of the server as a whole, in which case its streams were not checked
	streams map[string]string // why each is not current
}

func healthOf(status server.HealthStatus) health {
	h := health{streams: map[string]string{}}
	for _, e := range status.Errors {
		if e.Stream == "" {
			h.problem = e.Error
		} else {
			h.streams[e.Stream] = e.Error
		}
	}
	return h
}

// SeemsCurrent is a check of this node that asks no other. It can miss a copy that is behind, which Survey does not.
func (s *System) SeemsCurrent() bool {
	return s.server.nats.Load().Healthz(nil).Status == "ok"
}

// Survey asks every node what it holds, and compares the copies. It does not take a leader's word for a follower, since a
// leader remembers how far a follower had got before its disk was emptied.
func (s *System) Survey(ctx context.Context) (Survey, error) {
	members, err := s.Members()
	if err != nil {
		return Survey{}, translate(err)
	}
	// Only the cluster's leader knows of a stream that no live node holds.
	names, namesErr := s.streamNames(ctx)
	reports, err := s.reports(ctx)
	if err != nil {
		return Survey{}, err
	}
	ends := streamEnds(names, reports)
	for range secondLooks {
		if !anyBehind(reports, ends) {
			break
		}
		if err := s.lookAgain(ctx, reports); err != nil {
			return Survey{}, err
		}
	}

	survey := Survey{Leader: reports[s.Name()].leader, Nodes: nodeStates(members, reports)}
	for name, end := range ends {
		survey.Streams = append(survey.Streams, streamState(name, end, reports))
	}
	if _, alive := reports[survey.Leader]; !alive || namesErr != nil {
		survey.Leader = ""
	}
	if survey.Leader != "" {
		s.conn.addLosses(ctx, &survey)
	}
	survey.sort()
	return survey, nil
}

func (s *System) streamNames(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	return s.conn.streamNames(ctx, "weir.>")
}

// reports has an entry for each node that answers.
func (s *System) reports(ctx context.Context) (map[string]nodeReport, error) {
	routes, err := gather[server.Routez](ctx, s, "$SYS.REQ.SERVER.PING.ROUTEZ", nil, AllOf(s.Neighbours()))
	if err != nil {
		return nil, err
	}
	alive := slices.Collect(maps.Keys(routes))
	// A node that gives no version runs a Weir that does not answer for its disk either.
	versioned := slices.DeleteFunc(slices.Clone(alive), func(node string) bool { return routes[node].Server.Metadata[versionKey] == "" })

	var holdings map[string]systemReply[server.JSInfo]
	var checks map[string]systemReply[server.HealthStatus]
	var disks map[string]systemReply[diskReport]
	var asking errgroup.Group
	asking.Go(func() (err error) {
		holdings, err = s.holdings(ctx, alive)
		return err
	})
	asking.Go(func() (err error) {
		checks, err = gather[server.HealthStatus](ctx, s, "$SYS.REQ.SERVER.PING.HEALTHZ", server.HealthzOptions{Details: true}, AllOf(alive))
		return err
	})
	asking.Go(func() (err error) {
		disks, err = gather[diskReport](ctx, s, diskSubject, nil, AllOf(versioned))
		return err
	})
	if err := asking.Wait(); err != nil {
		return nil, err
	}

	reports := map[string]nodeReport{}
	for _, node := range alive {
		held, told := holdings[node]
		check, checked := checks[node]
		report := nodeReport{
			version: routes[node].Server.Metadata[versionKey], routes: routedTo(routes[node].Data), disk: disks[node].Data,
			streams: streamsByName(&held.Data), health: healthOf(check.Data),
		}
		if !told || !checked {
			report.health.problem = "it did not report on its streams in time"
		}
		if held.Data.Meta != nil {
			report.leader = held.Data.Meta.Leader
		}
		reports[node] = report
	}
	return reports, nil
}

func (s *System) holdings(ctx context.Context, nodes []string) (map[string]systemReply[server.JSInfo], error) {
	options := server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true}
	return gather[server.JSInfo](ctx, s, "$SYS.REQ.SERVER.PING.JSZ", options, AllOf(nodes))
}

func streamsByName(info *server.JSInfo) map[string]server.StreamDetail {
	streams := map[string]server.StreamDetail{}
	for _, stream := range weirStreams(info) {
		streams[stream.Name] = stream
	}
	return streams
}

// lookAgain waits a moment, and then moves each copy in reports on to where it has got.
func (s *System) lookAgain(ctx context.Context, reports map[string]nodeReport) error {
	if err := task.Sleep(ctx, secondLookPause); err != nil {
		return translate(err)
	}
	holdings, err := s.holdings(ctx, slices.Collect(maps.Keys(reports)))
	if err != nil {
		return err
	}
	for node, report := range reports {
		later := holdings[node]
		for name, stream := range streamsByName(&later.Data) {
			if earlier, held := report.streams[name]; held {
				earlier.State = stream.State
				report.streams[name] = earlier
			}
		}
	}
	return nil
}

// streamEnds has, for each stream, the last message of its longest copy.
func streamEnds(names []string, reports map[string]nodeReport) map[string]Seq {
	ends := map[string]Seq{}
	for _, name := range names {
		ends[name] = 0
	}
	for _, report := range reports {
		for name, stream := range report.streams {
			ends[name] = max(ends[name], Seq(stream.State.LastSeq))
		}
	}
	return ends
}

func anyBehind(reports map[string]nodeReport, ends map[string]Seq) bool {
	for node, report := range reports {
		for name, stream := range report.streams {
			if Seq(stream.State.LastSeq) < ends[name] || isShort(node, name, ends[name], reports) {
				return true
			}
		}
	}
	return false
}

func nodeStates(members Membership, reports map[string]nodeReport) (nodes []NodeState) {
	var live []string
	for _, name := range members.Names {
		if _, alive := reports[name]; alive {
			live = append(live, name)
		}
	}
	for id, name := range members.Names {
		node := NodeState{ID: id, Name: cmp.Or(name, id)}
		if report, alive := reports[name]; alive {
			node.Alive, node.Version, node.Problem, node.Room = true, report.version, report.health.problem, report.disk.Room
			node.Linked = AllOf(live)(append(slices.Clone(report.routes), name))
		}
		for _, report := range reports {
			node.Heard = node.Heard || slices.Contains(report.routes, name)
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func streamState(name string, end Seq, reports map[string]nodeReport) StreamState {
	state := StreamState{Name: name, Wanted: ClusterReplicas, Last: end}
	var held, leading, failing []string
	for _, node := range slices.Sorted(maps.Keys(reports)) {
		report := reports[node]
		if _, complains := report.health.streams[name]; complains {
			failing = append(failing, node)
		}
		stream, holds := report.streams[name]
		if !holds {
			continue
		}
		held = append(held, node)
		state.raftGroup = cmp.Or(state.raftGroup, stream.Cluster.RaftGroup)
		state.Bytes = max(state.Bytes, int64(stream.State.Bytes))
		if replicating(stream) && stream.Cluster.Leader == node {
			leading = append(leading, node)
		}
	}
	// The leader knows best who should hold the stream. With none, or with two while one is being deposed, any holder's word counts.
	witnesses := held
	if len(leading) == 1 {
		state.Leader, witnesses = leading[0], leading
	}
	holders := slices.Concat(witnesses, failing)
	for _, node := range witnesses {
		members, target := placement(reports[node].streams[name].Cluster)
		holders = append(holders, members...)
		state.Target = append(state.Target, target...)
	}
	state.Target = sortedSet(state.Target)
	for _, node := range sortedSet(append(holders, state.Target...)) {
		state.Copies = append(state.Copies, copyState(node, state, reports))
	}
	return state
}

// replicating is false for a copy that is on disk and not yet in its Raft group. NATS reports such a copy as its own leader.
func replicating(stream server.StreamDetail) bool { return stream.Cluster.RaftGroup != "" }

// placement names the other members of a stream's group, and the nodes that it is moving to.
func placement(group *server.ClusterInfo) (members, target []string) {
	for _, peer := range group.Replicas {
		members = append(members, nameOrID(peer.Name, peer.Peer))
	}
	if group.Desired != nil {
		for _, peer := range group.Desired.Replicas {
			target = append(target, nameOrID(peer.Name, peer.Peer))
		}
	}
	return members, target
}

// nameOrID goes by the sentence that NATS puts in place of a name that it does not know. No node's name has a space.
func nameOrID(name, id string) string {
	if name == "" || strings.Contains(name, " ") {
		return id
	}
	return name
}

func copyState(node string, stream StreamState, reports map[string]nodeReport) Copy {
	report := reports[node]
	detail, held := report.streams[stream.Name]
	complaint := report.health.streams[stream.Name]
	hasAll := held && replicating(detail) && Seq(detail.State.LastSeq) >= stream.Last
	damage, reported := report.disk.Damage[stream.Name]
	state := Copy{
		Node: node, Last: Seq(detail.State.LastSeq),
		Short: isShort(node, stream.Name, stream.Last, reports), Damaged: reported && !damage.Rebuilding,
	}
	sound := !state.Short && !state.Damaged && complaint == "" && report.health.problem == ""
	// With no leader, the longest copy in sight may lack what a dead node has.
	state.Current = hasAll && sound && stream.Leader != ""
	if !state.Current {
		state.Fault = damage.Reason
	}
	// The other complaints pass by themselves, as the copy catches up. NATS tells them apart only in their text.
	if strings.Contains(complaint, "write error") || strings.Contains(complaint, "assignment error") {
		state.Fault = complaint
	}
	return state
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
