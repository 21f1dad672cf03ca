package wire

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// hasHungUp reports whether the client has closed its end. It reads nothing.
func hasHungUp(socket net.Conn) (gone bool) {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	if raw, err := system.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
			gone = ready > 0
		})
	}
	return gone
}
