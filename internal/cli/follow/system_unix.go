//go:build unix

package follow

import (
	"io/fs"
	"syscall"
)

func idOf(_ string, info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{Device: uint64(stat.Dev), Inode: stat.Ino} //nolint:unconvert // Its type differs between systems.
}

// descriptorBudget is how many files may be held open. The rest are opened for each read.
func descriptorBudget() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 0
	}
	return int(min(limit.Cur/2, maxFiles))
}
