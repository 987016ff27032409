package wal

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
)

// Settle makes the good part of the log, as [Read] found it, the whole log, and
// syncs it. Unless suffix is empty, whatever lay beyond is kept in files whose
// names end in it, and it returns their paths. A crash part-way leaves a log
// that reads the same.
func Settle(src Source, end *End, suffix string) (setAside []string, err error) {
	for _, number := range slices.Backward(src.Numbers) {
		if number <= end.Number {
			break
		}
		path := format.Segment.Path(src.Dir, number)
		kept, err := keepTail(src.FS, path, format.HeaderSize, suffix)
		if err != nil {
			return nil, err
		}
		setAside = append(setAside, kept...)
		if err := errors.Join(src.FS.Remove(path), src.FS.SyncDir(src.Dir)); err != nil {
			return nil, err
		}
	}
	if end.Number == 0 {
		return setAside, nil
	}
	kept, err := keepTail(src.FS, format.Segment.Path(src.Dir, end.Number), end.Offset, suffix)
	if err != nil {
		return nil, err
	}
	for number := src.First; number <= end.Number; number++ {
		if err := end.secure(src, number); err != nil {
			return nil, err
		}
	}
	return append(setAside, kept...), nil
}

// keepTail copies what a segment holds from offset on, if that is more than zeros.
func keepTail(fsys vfs.FS, path string, offset int64, suffix string) ([]string, error) {
	if suffix == "" {
		return nil, nil
	}
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer vfs.Release(file)
	size, err := file.Size()
	if err != nil || size <= offset {
		return nil, err
	}
	end, err := format.EndOfData(file, offset, size)
	if err != nil || end == offset {
		return nil, err
	}
	kept := fmt.Sprintf("%s.%d%s", path, offset, suffix)
	return []string{kept}, vfs.CopyRange(fsys, path, kept, offset, end)
}

// secure syncs a segment, cut to its good part. Frames not known to be synced
// are written again first: if the last process saw a sync fail, the kernel may
// still serve them from memory while taking them for saved.
func (e *End) secure(src Source, number uint64) (err error) {
	file, err := src.FS.Edit(format.Segment.Path(src.Dir, number))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for _, r := range e.runs {
		if r.number != number {
			continue
		}
		if _, err := io.Copy(io.NewOffsetWriter(file, r.start), io.NewSectionReader(file, r.start, r.end-r.start)); err != nil {
			return err
		}
	}
	if number == e.Number {
		if err := file.Truncate(e.Offset); err != nil {
			return err
		}
	}
	return file.Sync()
}
