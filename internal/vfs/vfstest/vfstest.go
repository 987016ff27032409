// Package vfstest helps tests read, write and damage files.
package vfstest

import (
	"testing"

	"github.com/trellis-store/trellis/internal/vfs"
)

// Must ends the test if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Read returns a file's contents.
func Read(tb testing.TB, fsys vfs.FS, path string) []byte {
	tb.Helper()
	file, err := fsys.Open(path)
	Must(tb, err)
	defer vfs.Release(file)
	size, err := file.Size()
	Must(tb, err)
	data := make([]byte, size)
	_, err = file.ReadAt(data, 0)
	Must(tb, err)
	return data
}

// Write creates or replaces a file, durably.
func Write(tb testing.TB, fsys vfs.FS, path string, data []byte) {
	tb.Helper()
	Must(tb, vfs.Publish(fsys, path, func(file vfs.File) error {
		_, err := file.WriteAt(data, 0)
		return err
	}))
}

// Flip inverts one bit of the byte at off. A second call undoes it.
func Flip(tb testing.TB, fsys vfs.FS, path string, off int) {
	tb.Helper()
	data := Read(tb, fsys, path)
	data[off] ^= 1 << (off % 8)
	Write(tb, fsys, path, data)
}
