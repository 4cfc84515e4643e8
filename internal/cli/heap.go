package cli

import (
	"os"
	"runtime"
)

// heapFloor is added to what the garbage collector takes for the live heap. A gateway keeps little and passes much
// through, so without it the collector would run hundreds of times a second under load.
const heapFloor = 48 << 20

// raiseHeapFloor lasts until the function that it returns is called. The memory is never touched, so the system does not
// back it. An operator who tunes the collector is left to it.
func raiseHeapFloor() (release func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	floor := make([]byte, heapFloor)
	return func() { runtime.KeepAlive(floor) }
}
