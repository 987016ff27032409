package wal

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
)

const (
	readBufferSize = 256 << 10
	batchSize      = 64 << 10
)

// Source names the segments to read and what they must go on from.
type Source struct {
	FS  vfs.FS
	Dir string
	// Numbers lists the segments that exist from First on, in order.
	Numbers []uint64
	// First is the segment to start with, which must exist.
	First uint64
	// After is the position that First goes on from.
	After uint64
	// Store is the store that the segments must belong to, or zero for any.
	Store uint64
}

// End describes where the good part of a log ends and what lies beyond.
type End struct {
	// Store is the store that the segments belong to.
	Store uint64
	// Position is the last good record.
	Position uint64
	// Number and Offset locate the end of the last good frame. Number is zero
	// if not even the first segment is usable.
	Number uint64
	Offset int64
	// Size is the length of the good part in bytes.
	Size int64
	// TailSize is how many bytes follow Offset, not counting reserved space.
	TailSize int64
	// Beyond is the highest position in any frame, good or not.
	Beyond uint64
	// Damage is set if what was lost is not just a torn tail.
	Damage *format.Damage

	synced uint64 // The highest position that any frame says was synced.
	runs   []run  // The good frames that may not have been synced.
}

// A run is a range of good frames in one segment, and its last position.
type run struct {
	number     uint64
	start, end int64
	position   uint64
}

// Read passes the records of the good frames to apply, in order and in batches,
// along with the bytes that each batch took. The records are valid only during the call. It reports damage
// in the result; an error comes from apply or from the file system.
func Read(src Source, apply func(records [][]byte, size int64) error) (*End, error) {
	r := reader{Source: src, apply: apply, end: End{Store: src.Store, Position: src.After, Beyond: src.After}}
	for number, more := src.First, true; more; number++ {
		var err error
		if more, err = r.readSegment(number); err != nil && !errors.As(err, &r.end.Damage) {
			return nil, err
		}
	}
	if err := r.surveyRest(); err != nil {
		return nil, err
	}
	if r.end.Damage == nil && r.end.synced > r.end.Position {
		r.end.Damage = &format.Damage{Path: r.path(r.end.Number), Offset: r.end.Offset,
			Reason: fmt.Sprintf("%s, and record %d had been synced", r.stopped, r.end.Position+1)}
	}
	return &r.end, nil
}

type reader struct {
	Source
	apply   func([][]byte, int64) error
	end     End
	stopped string // Why there is no frame at end.Offset.
	// The frames that were read and not yet applied, and their records.
	batch   []byte
	records [][]byte
}

func (r *reader) path(number uint64) string { return format.Segment.Path(r.Dir, number) }

type openSegment struct {
	vfs.File
	format.Header
	size int64
}

func (r *reader) open(number uint64) (*openSegment, error) {
	path := r.path(number)
	if !slices.Contains(r.Numbers, number) {
		return nil, &format.Damage{Path: path, Reason: "the file is missing"}
	}
	file, err := r.FS.Open(path)
	if err != nil {
		return nil, err
	}
	s := &openSegment{File: file}
	if s.Header, err = format.ReadHeader(file, path); err == nil {
		s.size, err = file.Size()
	}
	if err == nil && r.end.Store != 0 && s.Store != r.end.Store {
		err = &format.Damage{Path: path, Reason: "the file belongs to another data folder"}
	}
	if err != nil {
		_ = file.Close() // It was only read.
		return nil, err
	}
	r.end.Store = s.Store
	return s, nil
}

// readSegment applies a segment's good frames and reports whether the log goes on in the next.
func (r *reader) readSegment(number uint64) (more bool, err error) {
	s, err := r.open(number)
	if err != nil {
		return false, err
	}
	defer vfs.Release(s)
	in := bufio.NewReaderSize(io.NewSectionReader(s, format.HeaderSize, s.size), int(min(s.size, readBufferSize)))
	offset := int64(format.HeaderSize)
	applied := offset
	applyBatch := func() error {
		if err := r.apply(r.records, offset-applied); err != nil {
			return fmt.Errorf("replaying %s from offset %d: %w", r.path(number), applied, err)
		}
		applied, r.batch, r.records = offset, r.batch[:0], r.records[:0]
		return nil
	}
	for !more {
		// If the segment after a last frame is unusable, the log ends before that frame.
		r.end.Number, r.end.Offset = number, offset
		f, ok, err := r.readFrame(in, s.Marker(), s.size-offset)
		if !ok {
			return false, cmp.Or(applyBatch(), err)
		}
		size := frameHeaderSize + f.length
		r.note(f)
		r.end.Position += uint64(f.count)
		r.end.Size += size
		r.noteRun(run{number, offset, offset + size, r.end.Position})
		offset, more = offset+size, f.kind == kindLast
		if more || len(r.batch) >= batchSize {
			if err := applyBatch(); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// readFrame adds the next frame's records to the batch, if left bytes hold a whole and sound one.
func (r *reader) readFrame(in *bufio.Reader, marker uint64, left int64) (f frame, ok bool, err error) {
	r.stopped = "the file ends early"
	if left < frameHeaderSize {
		return f, false, nil
	}
	header, err := in.Peek(frameHeaderSize)
	if err != nil {
		return f, false, err
	}
	if f, ok = decodeFrame(header, marker); !ok {
		r.stopped = "a frame's header fails its checksum"
		return f, false, nil
	}
	if f.length > left-frameHeaderSize {
		return f, false, nil
	}
	size := frameHeaderSize + int(f.length)
	start := len(r.batch)
	r.batch = slices.Grow(r.batch, size)[:start+size]
	if _, err := io.ReadFull(in, r.batch[start:]); err != nil {
		return f, false, err
	}
	body := r.batch[start+frameHeaderSize:]
	r.stopped = "a frame fails its checksum"
	if format.Checksum(body) != f.bodySum {
		return f, false, nil
	}
	if f.first != r.end.Position+1 {
		return f, false, &format.Damage{Path: r.path(r.end.Number), Offset: r.end.Offset,
			Reason: fmt.Sprintf("record %d comes where %d should", f.first, r.end.Position+1)}
	}
	records, ok := splitRecords(r.records, body)
	if !ok || len(records)-len(r.records) != int(f.count) {
		return f, false, nil
	}
	r.records = records
	return f, true, nil
}

func (r *reader) note(f frame) {
	r.end.synced = max(r.end.synced, f.synced)
	r.end.Beyond = max(r.end.Beyond, f.first+uint64(f.count)-1)
}

func (r *reader) noteRun(next run) {
	runs := r.end.runs
	for len(runs) > 0 && runs[0].position < r.end.synced {
		runs = runs[1:]
	}
	if n := len(runs) - 1; n >= 0 && runs[n].number == next.number && runs[n].end-runs[n].start < readBufferSize {
		runs[n].end, runs[n].position = next.end, next.position
	} else {
		runs = append(runs, next)
	}
	r.end.runs = runs
}

// surveyRest looks at every frame header that can be found after the good part.
func (r *reader) surveyRest() error {
	for _, number := range r.Numbers {
		if number < r.end.Number {
			continue
		}
		s, err := r.open(number)
		if damage := (*format.Damage)(nil); errors.As(err, &damage) {
			if r.end.Damage == nil {
				r.end.Damage = damage
			}
			continue
		} else if err != nil {
			return err
		}
		if number > r.First && !s.Linked {
			// The log was switched on here, and the snapshot that it goes on
			// from was never finished. Nothing was promised of these records.
			return s.Close()
		}
		if err := errors.Join(r.survey(s), s.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) survey(s *openSegment) (err error) {
	offset := int64(format.HeaderSize)
	if s.Number == r.end.Number {
		offset = r.end.Offset
		dataEnd, err := format.EndOfData(s, offset, s.size)
		if err != nil {
			return err
		}
		r.end.TailSize = dataEnd - offset
	}
	var header [frameHeaderSize]byte
	for {
		if offset, err = format.FindMarker(s, s.Marker(), offset, s.size); err != nil || s.size-offset < frameHeaderSize {
			return err
		}
		if _, err := s.ReadAt(header[:], offset); err != nil {
			return err
		}
		if f, ok := decodeFrame(header[:], s.Marker()); ok {
			r.note(f)
		}
		offset++
	}
}
