package vfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

func (f osFile) Reserve(off, n int64) error {
	err := f.call("fallocate", func(fd int) error { return unix.Fallocate(fd, 0, off, n) })
	if errors.Is(err, errors.ErrUnsupported) {
		return WriteZeros(f, off, n)
	}
	return err
}

// Sync leaves out the file's times, which would cost a journal commit.
func (f osFile) Sync() error { return f.syncData(slowSyscall) }

func (f osFile) SyncHolding() error {
	return f.syncData(func(trap, arg1, arg2 uintptr) unix.Errno {
		_, _, errno := unix.RawSyscall(trap, arg1, arg2, 0)
		return errno
	})
}

func (f osFile) syncData(syscall func(trap, arg1, arg2 uintptr) unix.Errno) error {
	return f.call("fdatasync", func(fd int) error {
		if errno := syscall(unix.SYS_FDATASYNC, uintptr(fd), 0); errno != 0 {
			return errno
		}
		return nil
	})
}

func (f osFile) call(op string, syscall func(fd int) error) error {
	for {
		err := syscall(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: f.Name(), Err: err}
		}
	}
}
