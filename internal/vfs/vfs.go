// Package vfs is the file system as persistence sees it. [OS] is the real one.
// [Mem] lives in memory, remembers what was synced, and injects crashes, failed
// calls and a full disk, so that power loss is a unit test.
//
// Only this much is assumed of a disk: a file's bytes are safe once
// [File.Sync] has returned, a name once [FS.SyncDir] has, a rename is atomic,
// and writing part of a sector does not harm the rest of it.
package vfs

import (
	"errors"
	"io"
	"path/filepath"
)

// ErrLocked reports that another store holds a lock.
var ErrLocked = errors.New("locked by another process")

// TempSuffix ends the name of a file that [Publish] has not finished.
const TempSuffix = ".tmp"

// FS is a file system. Whatever it creates is private to the user.
type FS interface {
	// Mkdir creates one directory. It fails with fs.ErrExist if the name is taken.
	Mkdir(dir string) error
	// List returns the sorted names in a directory.
	List(dir string) ([]string, error)
	// SyncDir makes the directory's names survive a power loss.
	SyncDir(dir string) error
	// Create opens a file for reading and writing, new or emptied.
	Create(path string) (File, error)
	// Open opens an existing file for reading.
	Open(path string) (File, error)
	// Edit opens an existing file for reading and writing.
	Edit(path string) (File, error)
	// Rename gives a file a new name, replacing any file of that name.
	Rename(from, to string) error
	// Remove deletes a file.
	Remove(path string) error
	// Lock creates the file if needed and holds it until Close or the end of
	// the process. It fails with [ErrLocked] rather than wait.
	Lock(path string) (io.Closer, error)
}

// File is an open file. Its methods may be called concurrently.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Size returns the file's length in bytes.
	Size() (int64, error)
	// Truncate cuts the file to size bytes.
	Truncate(size int64) error
	// Reserve extends the file, which ends at off, by n zero bytes that can be
	// overwritten even when the disk is full.
	Reserve(off, n int64) error
	// Sync makes the file's bytes and length survive a power loss.
	Sync() error
	// SyncHolding is Sync without handing the goroutine's share of GOMAXPROCS to
	// another thread, which costs as much as a quick sync does. Until it returns
	// it holds up any garbage collection, and so perhaps the whole process.
	SyncHolding() error
}

// Release closes what was only read, so that an error would mean nothing.
func Release(file io.Closer) { _ = file.Close() }

// Publish creates the file at path with what fill writes. After a crash the
// file is either whole or absent.
func Publish(fsys FS, path string, fill func(File) error) error {
	temp := path + TempSuffix
	file, err := fsys.Create(temp)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = fsys.Rename(temp, path)
	}
	if err != nil {
		_ = fsys.Remove(temp) // A leftover is harmless, and the first error says more.
		return err
	}
	return fsys.SyncDir(filepath.Dir(path))
}

// CopyRange publishes the bytes of from between start and end as the file to.
// A negative end means the end of the file.
func CopyRange(fsys FS, from, to string, start, end int64) error {
	src, err := fsys.Open(from)
	if err != nil {
		return err
	}
	defer Release(src)
	if end < 0 {
		if end, err = src.Size(); err != nil {
			return err
		}
	}
	return Publish(fsys, to, func(dst File) error {
		_, err := io.Copy(io.NewOffsetWriter(dst, 0), io.NewSectionReader(src, start, end-start))
		return err
	})
}

// WriteZeros fills n bytes from off with zeros. It goes a page at a time, because
// Linux caches a larger write in one piece, all of which a later change dirties.
func WriteZeros(file io.WriterAt, off, n int64) error {
	zeros := make([]byte, min(n, 4<<10))
	for end := off + n; off < end; off += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(end-off, int64(len(zeros)))], off); err != nil {
			return err
		}
	}
	return nil
}
