// Package topics keeps a region's logsets and topics, which are documents in its catalog, and decides which partition
// takes which record. The records themselves are in a log.Log.
//
//	Directory   finds logsets and topics, and keeps the logsets
//	Service     makes, changes, splits and deletes topics, and reads a partition or a topic with no group
//	Writer      routes a request's records to partitions, and appends them
//	janitor     splits hot partitions, and finishes changes that were left half done
package topics
