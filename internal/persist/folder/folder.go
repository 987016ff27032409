// Package folder manages the files of a data folder: which ones count, how they
// are read back, and how they are checked and repaired. It knows no keys.
//
// The data is the newest snapshot, number N, followed by the log from segment N
// on; without a snapshot it is the log from segment 1 on. Segment N is always
// created before snapshot N, even while the log is off, and older files are
// deleted only once snapshot N is safe. So a crash leaves nothing to undo, and
// any missing file is noticed.
package folder

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/vfs"
)

const lockName = "trellis.lock"

// Folder is a data folder. It is not safe for concurrent use.
type Folder struct {
	fs   vfs.FS
	dir  string
	lock io.Closer

	store      uint64
	snapshots  []uint64 // The numbers of the files that were found, in order.
	segments   []uint64
	unfinished []string
	current    uint64 // The newest segment that is part of the data, or 0.
}

// Inspect looks at a folder without creating, locking or changing anything.
// A folder that does not exist is empty.
func Inspect(fsys vfs.FS, dir string) (*Folder, error) {
	f := &Folder{fs: fsys, dir: dir}
	if err := f.list(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return f, nil
}

// Open creates the folder if need be, and locks it until Close.
func Open(fsys vfs.FS, dir string) (*Folder, error) {
	if err := vfs.MkdirAll(fsys, dir); err != nil {
		return nil, err
	}
	f := &Folder{fs: fsys, dir: dir}
	if err := f.acquire(); err != nil {
		return nil, err
	}
	if err := f.list(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) acquire() (err error) {
	f.lock, err = f.fs.Lock(filepath.Join(f.dir, lockName))
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%s is in use by another Trellis (%w)", f.dir, err)
	}
	return err
}

// Close unlocks the folder.
func (f *Folder) Close() error {
	if f.lock == nil {
		return nil
	}
	return f.lock.Close()
}

func (f *Folder) list() error {
	names, err := f.fs.List(f.dir)
	f.snapshots, f.segments, f.unfinished = nil, nil, nil
	for _, name := range names {
		final, isTemp := strings.CutSuffix(name, vfs.TempSuffix)
		for kind, numbers := range map[format.Kind]*[]uint64{format.Snapshot: &f.snapshots, format.Segment: &f.segments} {
			if number, ok := kind.Number(final); ok && isTemp {
				f.unfinished = append(f.unfinished, filepath.Join(f.dir, name))
			} else if ok {
				*numbers = append(*numbers, number)
			}
		}
	}
	return err
}

// paths returns the data files whose numbers are below limit, snapshots last.
func (f *Folder) paths(limit uint64) (paths []string) {
	add := func(kind format.Kind, numbers []uint64) {
		for _, number := range numbers {
			if number < limit {
				paths = append(paths, kind.Path(f.dir, number))
			}
		}
	}
	add(format.Segment, f.segments)
	add(format.Snapshot, f.snapshots)
	return paths
}

func newest(numbers []uint64) uint64 { return slices.Max(append([]uint64{0}, numbers...)) }

// NextSegment creates the segment that the log or the next snapshot goes on in,
// and returns its header. It becomes part of the data through Advance.
func (f *Folder) NextSegment(linked bool, now time.Time) (*wal.Segment, format.Header, error) {
	for f.store == 0 {
		var id [8]byte
		_, _ = rand.Read(id[:]) // It never fails.
		f.store = binary.LittleEndian.Uint64(id[:])
	}
	header := format.Header{Store: f.store, Number: f.current + 1, Linked: linked, TimeMs: now.UnixMilli()}
	segment, err := wal.CreateSegment(f.fs, f.dir, header)
	return segment, header, err
}

// Advance notes that the segment from NextSegment is in use.
func (f *Folder) Advance() { f.current++ }

// Begin gives an empty folder its first segment.
func (f *Folder) Begin(now time.Time) error {
	if f.current > 0 {
		return nil
	}
	segment, _, err := f.NextSegment(false, now)
	if err != nil {
		return err
	}
	f.Advance()
	return segment.Close()
}

// Resume opens the segment at which recovery stopped, to write after its last frame.
func (f *Folder) Resume(found *Contents) (*wal.Segment, error) {
	return wal.OpenSegment(f.fs, format.Segment.Path(f.dir, f.current), max(found.Log.Offset, format.HeaderSize))
}

// WriteSnapshot writes the snapshot that the segment with this header goes on
// from, and returns its size. Prune can then delete what it replaces.
func (f *Folder) WriteSnapshot(header format.Header, fill func(*snapshot.Writer) error) (int64, error) {
	header.Linked = false
	return snapshot.Write(f.fs, f.dir, header, fill)
}

// Prune deletes the files that the newest snapshot replaces, and unfinished
// ones. That snapshot must be known to be safe.
func (f *Folder) Prune() error {
	err := f.list()
	for _, path := range append(f.paths(newest(f.snapshots)), f.unfinished...) {
		err = errors.Join(err, f.fs.Remove(path))
	}
	return err
}

// NewSubfolder creates a folder inside this one, named for a purpose and the time.
func (f *Folder) NewSubfolder(purpose string, now time.Time) (string, error) {
	for ; ; now = now.Add(time.Second) {
		dir := filepath.Join(f.dir, purpose+"-"+stamp(now))
		if err := f.fs.Mkdir(dir); err == nil {
			return dir, f.fs.SyncDir(f.dir)
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

func stamp(t time.Time) string { return t.UTC().Format("20060102-150405") }
