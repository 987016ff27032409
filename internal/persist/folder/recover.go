package folder

import (
	"errors"
	"time"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/persist/snapshot"
	"github.com/trellis-store/trellis/internal/persist/wal"
	"github.com/trellis-store/trellis/internal/vfs"
)

// A Loader takes in what a folder holds.
type Loader interface {
	// LoadSnapshot is called first, if there is a snapshot.
	LoadSnapshot(*snapshot.File) error
	// Replay is called with each batch of the log's records, and its size on disk.
	Replay(records [][]byte, size int64) error
}

// Contents describes what was read from a folder.
type Contents struct {
	// Snapshot is the snapshot's header, whose Number is 0 if there is none.
	Snapshot     format.Header
	SnapshotSize int64
	Log          wal.End
	// SetAside lists the files in which a torn tail was kept.
	SetAside []string
}

// Empty reports whether nothing was ever stored.
func (c *Contents) Empty() bool { return c.Snapshot.Number == 0 && c.Log.Position == 0 }

// Size returns how many bytes there are to read.
func (f *Folder) Size() (total int64) {
	for _, path := range f.paths(^uint64(0)) {
		if file, err := f.fs.Open(path); err == nil { // Reading reports any error.
			size, _ := file.Size()
			total += size
			_ = file.Close()
		}
	}
	return total
}

// HoldsData reports whether anything was ever stored. It reads next to nothing.
func (f *Folder) HoldsData() (bool, error) {
	if len(f.snapshots)+len(f.segments) == 0 {
		return false, nil
	}
	if len(f.snapshots) > 0 {
		return true, nil
	}
	found := errors.New("found a record")
	end, err := wal.Read(f.logAfter(format.Header{}), func(records [][]byte, _ int64) error {
		if len(records) > 0 {
			return found
		}
		return nil
	})
	if errors.Is(err, found) {
		return true, nil
	}
	return err == nil && end.Damage != nil, err
}

func (f *Folder) logAfter(snap format.Header) wal.Source {
	return wal.Source{FS: f.fs, Dir: f.dir, Numbers: f.segments,
		First: max(snap.Number, 1), After: snap.Position, Store: snap.Store}
}

// Recover passes the data to loader and readies the folder for writing. If it
// finds damage other than a torn tail, it changes nothing and returns a
// [*format.Damage].
func (f *Folder) Recover(loader Loader, now time.Time) (*Contents, error) {
	found := &Contents{}
	if err := f.list(); err != nil {
		return nil, err
	}
	if len(f.snapshots)+len(f.segments) == 0 {
		return found, f.Prune()
	}
	if number := newest(f.snapshots); number > 0 {
		file, err := snapshot.Open(f.fs, format.Snapshot.Path(f.dir, number))
		if err != nil {
			return nil, err
		}
		defer vfs.Release(file)
		if err := loader.LoadSnapshot(file); err != nil {
			return nil, err
		}
		found.Snapshot, found.SnapshotSize = file.Header, file.Size
	}
	end, err := f.readLog(found.Snapshot, loader.Replay)
	if err != nil {
		return nil, err
	}
	if end.Damage != nil {
		return nil, end.Damage
	}
	found.Log, f.store, f.current = *end, end.Store, end.Number

	// A killed process may have left names that are not yet safe to build on.
	if err := f.fs.SyncDir(f.dir); err != nil {
		return nil, err
	}
	if err := f.Prune(); err != nil { // First, since it may make the room that the rest needs.
		return nil, err
	}
	found.SetAside, err = wal.Settle(f.logAfter(found.Snapshot), end, "-"+stamp(now)+".torn")
	return found, err
}

func (f *Folder) readLog(snap format.Header, apply func([][]byte, int64) error) (*wal.End, error) {
	end, err := wal.Read(f.logAfter(snap), apply)
	if err == nil && len(f.segments) > 0 && f.segments[0] > max(snap.Number, 1) {
		end.Damage = &format.Damage{Path: format.Snapshot.Path(f.dir, f.segments[0]),
			Reason: "the file is missing, and so is the log before it"}
	}
	return end, err
}
