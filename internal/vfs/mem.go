package vfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
)

// ErrCrashed is the result of every call on a [Mem] after its crash.
var ErrCrashed = errors.New("simulated crash")

// Op names a call that changes a file system. Only these are counted and can be made to fail.
type Op string

// The operations that [Faults] sees.
const (
	OpMkdir    Op = "mkdir"
	OpSyncDir  Op = "syncdir"
	OpCreate   Op = "create"
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
	OpWrite    Op = "write"
	OpTruncate Op = "truncate"
	OpReserve  Op = "reserve"
	OpSync     Op = "sync"
)

// Faults says what goes wrong on a [Mem]. The zero value is a sound disk.
type Faults struct {
	// CrashAtOp is the operation, counted from 1, during which everything stops.
	CrashAtOp int
	// Seed decides how much of a failed write, and of what was not synced, is kept.
	Seed uint64
	// Capacity, if positive, is the most bytes that all files may hold.
	Capacity int64
	// Inject, if set, is asked before each operation and fails it by returning
	// an error. It may block, and other calls go on meanwhile.
	Inject func(op Op, path string) error
}

// Mem is a file system in memory that knows what a power loss would keep.
type Mem struct {
	mu      sync.Mutex
	faults  Faults
	random  *rand.Rand
	ops     int
	crashed bool
	names   map[string]*node // As programs see them.
	durable map[string]*node // As the disk has them.
	pending []nameChange     // From durable to names, oldest first.
	locked  map[string]bool
}

// A nameChange creates (no from), removes (no to) or renames, all at once.
type nameChange struct {
	from, to string
	node     *node
}

func (c nameChange) apply(names map[string]*node) {
	delete(names, c.from)
	if c.to != "" {
		names[c.to] = c.node
	}
}

func (c nameChange) touches(dir string) bool {
	return c.from != "" && filepath.Dir(c.from) == dir || c.to != "" && filepath.Dir(c.to) == dir
}

// NewMem returns an empty file system.
func NewMem(faults Faults) *Mem {
	m := &Mem{names: map[string]*node{}, durable: map[string]*node{}, locked: map[string]bool{}}
	m.SetFaults(faults)
	return m
}

// SetFaults replaces the faults and starts counting operations afresh.
func (m *Mem) SetFaults(faults Faults) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults, m.ops = faults, 0
	m.random = rand.New(rand.NewPCG(faults.Seed, 0))
}

// Ops returns how many operations were begun.
func (m *Mem) Ops() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ops
}

// Crashed reports whether the file system has stopped.
func (m *Mem) Crashed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.crashed
}

// Reboot stops m and returns what a power loss leaves of it: all that was
// synced and a random part of the rest.
func (m *Mem) Reboot() *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.crashed = true
	kept := maps.Clone(m.durable)
	for _, change := range m.pending {
		if m.random.IntN(2) == 0 {
			change.apply(kept)
		}
	}
	next := NewMem(Faults{Seed: m.random.Uint64()})
	for _, path := range slices.Sorted(maps.Keys(kept)) { // Parents sort first.
		if next.isDir(filepath.Dir(path)) {
			next.names[path] = kept[path].afterPowerLoss(m.random)
		}
	}
	next.durable = maps.Clone(next.names)
	return next
}

// Restart stops m and returns what the next process finds after a kill:
// everything, with what was not synced still at risk.
func (m *Mem) Restart() *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.crashed = true
	next := NewMem(Faults{Seed: m.random.Uint64()})
	next.names, next.durable, next.pending = m.names, m.durable, m.pending
	return next
}

// Copy returns a file system that holds what m does now, all of it synced.
func (m *Mem) Copy() *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := NewMem(Faults{})
	for path, n := range m.names {
		next.names[path] = &node{isDir: n.isDir, data: slices.Clone(n.data), synced: slices.Clone(n.data)}
	}
	next.durable = maps.Clone(next.names)
	return next
}

// do counts one operation and runs it under the lock, with the fault that it
// meets, if any. It is not run at all once the file system has crashed.
func (m *Mem) do(op Op, path string, run func(fault error) error) error {
	m.mu.Lock()
	inject := m.faults.Inject
	m.mu.Unlock()
	var fault error
	if inject != nil {
		fault = inject(op, path)
	}
	return m.look(string(op), path, func() error {
		if m.ops++; m.ops == m.faults.CrashAtOp {
			m.crashed, fault = true, ErrCrashed
		}
		return run(fault)
	})
}

// look runs a call under the lock unless the file system has crashed.
func (m *Mem) look(op, path string, run func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := ErrCrashed
	if !m.crashed {
		err = run()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// doWhole is do for operations that have no effect when they fail.
func (m *Mem) doWhole(op Op, path string, run func() error) error {
	return m.do(op, path, func(fault error) error {
		if fault != nil {
			return fault
		}
		return run()
	})
}

func (m *Mem) isDir(path string) bool {
	n := m.names[path]
	return filepath.Dir(path) == path || n != nil && n.isDir
}

func (m *Mem) change(c nameChange) error {
	if c.node == nil || c.to != "" && !m.isDir(filepath.Dir(c.to)) {
		return fs.ErrNotExist
	}
	c.apply(m.names)
	m.pending = append(m.pending, c)
	return nil
}

// Mkdir implements [FS].
func (m *Mem) Mkdir(dir string) error {
	dir = filepath.Clean(dir)
	return m.doWhole(OpMkdir, dir, func() error {
		if m.names[dir] != nil || m.isDir(dir) {
			return fs.ErrExist
		}
		return m.change(nameChange{to: dir, node: &node{isDir: true}})
	})
}

// List implements [FS].
func (m *Mem) List(dir string) ([]string, error) {
	dir = filepath.Clean(dir)
	var names []string
	err := m.look("list", dir, func() error {
		if !m.isDir(dir) {
			return fs.ErrNotExist
		}
		for path := range m.names {
			if filepath.Dir(path) == dir {
				names = append(names, filepath.Base(path))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// SyncDir implements [FS].
func (m *Mem) SyncDir(dir string) error {
	dir = filepath.Clean(dir)
	return m.doWhole(OpSyncDir, dir, func() error {
		var rest []nameChange
		for _, change := range m.pending {
			if change.touches(dir) {
				change.apply(m.durable)
			} else {
				rest = append(rest, change)
			}
		}
		m.pending = rest
		return nil
	})
}

// Create implements [FS].
func (m *Mem) Create(path string) (File, error) {
	file := &memFile{fs: m, path: filepath.Clean(path), node: &node{}, writable: true}
	err := m.doWhole(OpCreate, path, func() error { return m.change(nameChange{to: file.path, node: file.node}) })
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Open implements [FS].
func (m *Mem) Open(path string) (File, error) { return m.open(path, false) }

// Edit implements [FS].
func (m *Mem) Edit(path string) (File, error) { return m.open(path, true) }

func (m *Mem) open(path string, writable bool) (File, error) {
	file := &memFile{fs: m, path: filepath.Clean(path), writable: writable}
	err := m.look("open", path, func() error {
		if file.node = m.names[file.path]; file.node == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Rename implements [FS].
func (m *Mem) Rename(from, to string) error {
	from, to = filepath.Clean(from), filepath.Clean(to)
	return m.doWhole(OpRename, from, func() error { return m.change(nameChange{from, to, m.names[from]}) })
}

// Remove implements [FS].
func (m *Mem) Remove(path string) error {
	path = filepath.Clean(path)
	return m.doWhole(OpRemove, path, func() error { return m.change(nameChange{from: path, node: m.names[path]}) })
}

// Lock implements [FS].
func (m *Mem) Lock(path string) (io.Closer, error) {
	lock := memLock{m, filepath.Clean(path)}
	err := m.look("lock", path, func() error {
		if m.locked[lock.path] {
			return ErrLocked
		}
		m.locked[lock.path] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lock, nil
}

type memLock struct {
	fs   *Mem
	path string
}

func (l memLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locked, l.path)
	return nil
}
