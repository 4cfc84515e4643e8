package node

import (
	"fmt"
	"syscall"
)

const (
	// minReserve is the fewest descriptors that are kept for the store: its streams' files, its routes, and Redis.
	minReserve = 128
	// minConnections lets a process with hardly any descriptors start, if it was given no --max-connections.
	minConnections = 4
	// maxDescriptors stands in for a limit that is larger, or is none.
	maxDescriptors = 1 << 24
)

// descriptorLimit returns the soft limit, which Go has raised to about the hard one by now.
func descriptorLimit() (int, error) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	if err != nil {
		return 0, fmt.Errorf("read the descriptor limit: %w", err)
	}
	return int(min(limit.Cur, maxDescriptors)), nil
}

// connectionLimit returns how many connections each listener may hold. By default the store keeps half of the
// descriptors. An operator who asks for a number may leave it as few as a quarter.
//
// Of 1,024 descriptors the store keeps 512, and each listener has 256: 240 connections and 16 spare.
func connectionLimit(asked, descriptors, listeners int) (int, error) {
	beside := func(reserve int) int { return (descriptors-reserve)/listeners - spareConnections }
	if asked == 0 {
		return max(beside(max(descriptors/2, minReserve)), minConnections), nil
	}
	reserve := max(descriptors/4, minReserve)
	if asked > beside(reserve) {
		return 0, fmt.Errorf("max-connections: the descriptor limit of %d, less %d for the store, holds at most %d for each listener, "+
			"and not %d; give fewer, or raise the limit (ulimit -n, or LimitNOFILE in systemd)",
			descriptors, reserve, max(beside(reserve), 0), asked)
	}
	return asked, nil
}
