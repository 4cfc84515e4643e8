// Package kafka serves Kafka's wire protocol, as one broker that leads and coordinates everything.
//
// It only translates. Keys, scopes, quotas, meters and audit are internal/access's, and assignment is the group rules'. A connection
// holds its key and its logset, and no state of a member or a producer, so any gateway can serve any connection. Its requests are
// answered one at a time, in order, as a broker answers them.
//
// apis.go lists the calls. docs/kafka.md has the mapping, and what differs from Kafka.
package kafka
