package vfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
)

// sectorSize is smaller than any real disk's, so that short tests span many.
const sectorSize = 64

// A node is a file's or a directory's contents, whatever its names.
type node struct {
	isDir  bool
	data   []byte // As programs see it.
	synced []byte // As the disk has it.
	dirty  map[int]bool
}

func resize(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}

func sector(b []byte, i int) []byte {
	return b[min(i*sectorSize, len(b)):min((i+1)*sectorSize, len(b))]
}

func (n *node) write(p []byte, off int) {
	if len(p) == 0 {
		return
	}
	n.data = resize(n.data, max(len(n.data), off+len(p)))
	copy(n.data[off:], p)
	if n.dirty == nil {
		n.dirty = map[int]bool{}
	}
	for i := off / sectorSize; i*sectorSize < off+len(p); i++ {
		n.dirty[i] = true
	}
}

func (n *node) sync() {
	n.synced = resize(n.synced, len(n.data))
	for i := range n.dirty {
		copy(sector(n.synced, i), sector(n.data, i))
	}
	n.dirty = nil
}

// afterPowerLoss gives the file its old length, its new one or one between,
// and keeps, drops, tears or garbles each unsynced sector.
func (n *node) afterPowerLoss(random *rand.Rand) *node {
	short, long := min(len(n.synced), len(n.data)), max(len(n.synced), len(n.data))
	size := []int{short, long, short + random.IntN(long-short+1)}[random.IntN(3)]
	kept := resize(slices.Clone(n.synced), size)
	harm := random.Float64()
	for _, i := range slices.Sorted(maps.Keys(n.dirty)) {
		dst, src := sector(kept, i), sector(n.data, i)
		switch {
		case random.Float64() >= harm:
			copy(dst, src)
		case random.IntN(2) == 0:
			copy(dst, src[:random.IntN(len(src)+1)])
		case i*sectorSize >= len(n.synced) && random.IntN(2) == 0:
			for j := range dst {
				dst[j] = byte(random.Uint32())
			}
		}
	}
	return &node{isDir: n.isDir, data: kept, synced: slices.Clone(kept)}
}

type memFile struct {
	fs       *Mem
	path     string
	node     *node
	writable bool
}

// room returns the length that the file can grow to, at most size.
func (f *memFile) room(size int64) int64 {
	free := f.fs.faults.Capacity
	if free <= 0 {
		return size
	}
	for _, n := range f.fs.names {
		free -= int64(len(n.data))
	}
	return min(size, int64(len(f.node.data))+max(free, 0))
}

func (f *memFile) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.fs.look("read", f.path, func() error {
		n = copy(p, f.node.data[min(off, int64(len(f.node.data))):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *memFile) WriteAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do(OpWrite, f.path, func(fault error) error {
		if !f.writable {
			return fs.ErrPermission
		}
		n = int(max(f.room(off+int64(len(p)))-off, 0))
		if fault != nil {
			n = f.fs.random.IntN(n + 1)
		} else if n < len(p) {
			fault = syscall.ENOSPC
		}
		f.node.write(p[:n], int(off))
		return fault
	})
	return n, err
}

func (f *memFile) Size() (size int64, err error) {
	err = f.fs.look("stat", f.path, func() error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}

func (f *memFile) Truncate(size int64) error {
	return f.fs.doWhole(OpTruncate, f.path, func() error {
		f.node.data = resize(f.node.data, int(size))
		return nil
	})
}

func (f *memFile) Reserve(off, n int64) error {
	return f.fs.doWhole(OpReserve, f.path, func() error {
		if f.room(off+n) < off+n {
			return syscall.ENOSPC
		}
		f.node.data = resize(f.node.data, max(len(f.node.data), int(off+n)))
		return nil
	})
}

func (f *memFile) Sync() error {
	return f.fs.do(OpSync, f.path, func(fault error) error {
		switch {
		case fault == nil:
			f.node.sync()
		case !errors.Is(fault, ErrCrashed):
			// Like Linux, take the pages for clean, so that a second sync
			// succeeds without having written them.
			f.node.dirty = nil
		}
		return fault
	})
}

func (f *memFile) SyncHolding() error { return f.Sync() }

func (f *memFile) Close() error { return nil }
