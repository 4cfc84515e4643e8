package cli

import (
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// readerPatience is bounded because some programs read a pipe only once its writer has exited.
const readerPatience = time.Second

// awaitReader waits for a pipe to be emptied, and gives EPIPE if its reader exits first. Without it, a mistyped command
// after the | would let a pipe's worth of records be committed unread.
func awaitReader(out io.Writer) error {
	file, ok := out.(*os.File)
	if !ok {
		return nil
	}
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return err
	}
	fd, giveUp := int(file.Fd()), time.Now().Add(readerPatience)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		state := []unix.PollFd{{Fd: int32(fd)}} //nolint:gosec // Descriptors are small.
		timeout := unix.NsecToTimespec(pause.Nanoseconds())
		_, _ = unix.Ppoll(state, &timeout, nil) // An interrupted wait is only a shorter one.
		unread, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
		switch {
		case err == nil && unread > 0 && state[0].Revents&unix.POLLERR != 0:
			return syscall.EPIPE
		case err != nil || unread == 0 || time.Now().After(giveUp):
			return nil //nolint:nilerr // The write succeeded, which is all that can be known.
		}
	}
}
