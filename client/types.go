package client

import (
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/record"
)

type (
	// Millis is a time in UNIX milliseconds.
	Millis = record.Millis
	// PartitionRef is [TopicPartition], under the name of the field that embeds it.
	PartitionRef = api.PartitionRef
	// Region says where a region is served.
	Region = api.Region
	// Logset is a folder of topics and groups in one region.
	Logset = api.Logset
	// Topic is a partitioned log.
	Topic = api.Topic
	// TopicSettings creates or changes a topic. What is absent keeps its default or its value.
	TopicSettings = api.TopicSettings
	// AutoSplit splits a partition that stays above a rate.
	AutoSplit = api.AutoSplit
	// CanarySettings says which partitions make up a canary lane, and which records go to it.
	CanarySettings = api.CanarySettings
	// Partition is one log of a topic.
	Partition = api.Partition
	// PartitionStatus says whether a partition takes writes.
	PartitionStatus = api.PartitionStatus
	// ReadRequest says where [Client.Read] starts, and what it leaves out. The zero one reads from the beginning.
	ReadRequest = api.ReadRequest
	// Group is a group's settings.
	Group = api.Group
	// GroupSettings creates or changes a group. What is absent keeps its default or its value.
	GroupSettings = api.GroupSettings
	// Fallback says what becomes of canary partitions while no canary consumer is alive.
	Fallback = api.Fallback
	// Assignment says who picks a consumer's partitions.
	Assignment = api.Assignment
	// GroupPage is a group with its consumers and its progress.
	GroupPage = api.GroupPage
	// GroupConsumer is a live consumer.
	GroupConsumer = api.GroupConsumer
	// GroupPartition is a group's progress in one partition.
	GroupPartition = api.GroupPartition
	// GroupEvent is one rebalance.
	GroupEvent = api.GroupEvent
	// Cause is why a group rebalanced.
	Cause = api.Cause
	// Move is a partition changing hands.
	Move = api.Move
	// GroupStatus is what a group's live consumers say of themselves.
	GroupStatus = api.GroupStatus
	// ConsumerStatus is a consumer's answer, or its last report if it gave none.
	ConsumerStatus = api.ConsumerStatus
	// ReportSource says how a consumer's offsets became known.
	ReportSource = api.ReportSource
	// ResetRequest moves all of a group's checkpoints to a moment, or some to offsets.
	ResetRequest = api.ResetRequest
	// ResetReply says what a reset did, or would do.
	ResetReply = api.ResetReply
	// Moved is one checkpoint's move.
	Moved = api.Moved
	// DialCheck is a dial test's result for one partition.
	DialCheck = api.DialCheck
)

// The values of PartitionStatus, Fallback, Assignment, ReportSource and Cause.
const (
	Writable = api.Writable
	ReadOnly = api.ReadOnly

	FallBackToDefault = api.FallBackToDefault
	Hold              = api.Hold

	ServerAssigned = api.ServerAssigned
	ClientAssigned = api.ClientAssigned

	FromHeartbeat = api.FromHeartbeat
	FromFetch     = api.FromFetch

	CauseJoin         = api.CauseJoin
	CauseReplace      = api.CauseReplace
	CauseLeave        = api.CauseLeave
	CauseExpiry       = api.CauseExpiry
	CauseClaim        = api.CauseClaim
	CauseRelease      = api.CauseRelease
	CauseReset        = api.CauseReset
	CauseChange       = api.CauseChange
	CauseCommit       = api.CauseCommit
	CauseDrainTimeout = api.CauseDrainTimeout
)
