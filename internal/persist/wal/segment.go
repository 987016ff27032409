package wal

import (
	"errors"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
)

// Segment is a segment file that is open for writing.
type Segment struct {
	file     vfs.File
	marker   uint64
	end      int64 // Where the next frame goes.
	reserved int64 // The file's length.
}

// CreateSegment durably creates an empty segment in dir.
func CreateSegment(fsys vfs.FS, dir string, header format.Header) (*Segment, error) {
	header.Kind = format.Segment
	path := format.Segment.Path(dir, header.Number)
	err := vfs.Publish(fsys, path, func(file vfs.File) error {
		_, err := file.WriteAt(header.Encode(), 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return OpenSegment(fsys, path, format.HeaderSize)
}

// OpenSegment opens a segment to write after its last frame, which ends the file at end.
func OpenSegment(fsys vfs.FS, path string, end int64) (*Segment, error) {
	file, err := fsys.Edit(path)
	if err != nil {
		return nil, err
	}
	header, err := format.ReadHeader(file, path)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Segment{file: file, marker: header.Marker(), end: end, reserved: end}, nil
}

// Close closes a segment that was not handed to a [Log].
func (s *Segment) Close() error { return s.file.Close() }

func (s *Segment) write(frame []byte) error {
	if _, err := s.file.WriteAt(frame, s.end); err != nil {
		return err
	}
	s.end += int64(len(frame))
	s.reserved = max(s.reserved, s.end)
	return nil
}

// reserve makes sure of room for need more bytes, taking extra beyond that if
// it has to grow the file. With fill it writes the zeros out: syncing a block
// that the disk already holds needs no commit of the file system's journal.
func (s *Segment) reserve(need, extra int64, fill bool) error {
	missing := s.end + need - s.reserved
	if missing <= 0 {
		return nil
	}
	grow := s.file.Reserve
	if fill {
		grow = func(off, n int64) error { return vfs.WriteZeros(s.file, off, n) }
	}
	n := missing + extra
	if grow(s.reserved, n) != nil {
		n = missing
		if err := grow(s.reserved, n); err != nil {
			return err
		}
	}
	s.reserved += n
	return nil
}

// finish gives back the reserve, syncs and closes.
func (s *Segment) finish() error {
	_ = s.file.Truncate(s.end) // Readers skip the zeros if they stay.
	return errors.Join(s.file.Sync(), s.file.Close())
}
