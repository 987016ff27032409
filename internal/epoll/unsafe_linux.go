package epoll

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls return promptly, so they skip the scheduler's bookkeeping. The kernel
// uses each buffer only until its call returns. recvfrom and sendto skip the file
// layer that read and write go through.

func wait(fd int, events []unix.EpollEvent, timeoutMs int) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(fd),
		uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(timeoutMs), 0, 0)
	if errno != 0 {
		return 0 // Interrupted by a signal.
	}
	return int(n)
}

// Read reads from a non-blocking socket. It returns 0 and no error at the end of input.
func Read(fd int, b []byte) (int, error) { return transfer(unix.SYS_RECVFROM, fd, b, 0) }

// Write writes to a non-blocking socket.
func Write(fd int, b []byte) (int, error) { return transfer(unix.SYS_SENDTO, fd, b, unix.MSG_NOSIGNAL) }

func transfer(call uintptr, fd int, b []byte, flags uintptr) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
