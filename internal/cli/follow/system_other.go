//go:build !unix

package follow

import (
	"hash/crc32"
	"io/fs"
)

// idOf has only the path to go by, so a renamed file is found by its content, as a copy is.
func idOf(path string, _ fs.FileInfo) fileID {
	return fileID{Device: 1, Inode: uint64(crc32.ChecksumIEEE([]byte(path)))}
}

// descriptorBudget is 0, since here a file that is held open cannot be rotated.
func descriptorBudget() int { return 0 }
