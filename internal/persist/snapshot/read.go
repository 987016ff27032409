package snapshot

import (
	"errors"
	"io"
	"slices"

	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
)

// File is a snapshot that is open for reading.
type File struct {
	format.Header
	// Size is the file's length in bytes.
	Size int64

	file vfs.File
	path string
	next int64 // Where Next reads.
}

// Open opens the snapshot at path and checks its header.
func Open(fsys vfs.FS, path string) (*File, error) {
	f, err := OpenAs(fsys, path, format.Header{})
	if err != nil {
		return nil, err
	}
	if f.Header, err = format.ReadHeader(f.file, path); err != nil {
		_ = f.Close() // It was only read.
		return nil, err
	}
	return f, nil
}

// OpenAs opens a snapshot as if it had the given header, for when its own is damaged.
func OpenAs(fsys vfs.FS, path string, header format.Header) (*File, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	size, err := file.Size()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &File{Header: header, Size: size, file: file, path: path, next: format.HeaderSize}, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Chunk locates a chunk whose bytes have not been read or checked yet.
type Chunk struct {
	Label
	// Size is the length of its contents in bytes.
	Size int64

	file   *File
	blocks []block
}

// Damage returns an error that places reason at the start of the chunk.
func (c Chunk) Damage(reason string) error { return c.file.damage(c.blocks[0].offset, reason) }

// Next locates the next chunk, or returns io.EOF at the end. After a
// [format.Damage] it can be called again, and goes on from the next sound block.
func (f *File) Next() (Chunk, error) {
	c := Chunk{file: f}
	for f.next >= 0 {
		b, err := f.readBlock()
		if err != nil {
			return Chunk{}, err
		}
		if first := b.flags&flagFirst != 0; first != (c.blocks == nil) {
			if !first {
				f.next = b.end()
			}
			return Chunk{}, f.damage(b.offset, "part of a value is missing")
		}
		f.next = b.end()
		c.Label, c.Size, c.blocks = b.Label, c.Size+int64(b.length), append(c.blocks, b)
		if b.Kind == kindEnd {
			if f.next = -1; b.end() != f.Size {
				return Chunk{}, f.damage(b.end(), "there are bytes after the end")
			}
		} else if b.flags&flagLast != 0 {
			return c, nil
		}
	}
	return Chunk{}, io.EOF
}

// readBlock reads the header at f.next, or moves f.next past the damage there.
func (f *File) readBlock() (block, error) {
	var header [blockHeaderSize]byte
	offset := f.next
	if f.Size-offset >= blockHeaderSize {
		if _, err := f.file.ReadAt(header[:], offset); err != nil {
			return block{}, err
		}
		b, ok := decodeBlock(header[:], f.Marker())
		if !ok || b.offset != offset {
			next, err := format.FindMarker(f.file, f.Marker(), offset+1, f.Size)
			if err != nil {
				return block{}, err
			}
			if f.next = next; next == f.Size {
				f.next = -1
			}
			return block{}, f.damage(offset, "a block's header fails its checksum")
		}
		if b.end() <= f.Size {
			return b, nil
		}
	}
	f.next = -1
	return block{}, f.damage(offset, "the file ends early")
}

func (f *File) damage(offset int64, reason string) error {
	return &format.Damage{Path: f.path, Offset: offset, Reason: reason}
}

// Reader reads the contents of chunks, checking each block before it gives out
// any of it. Several can read one file at once. The zero value is ready for Reset.
type Reader struct {
	chunk  Chunk
	buffer []byte
	unread []byte
	err    error
}

// Reset starts on a chunk.
func (r *Reader) Reset(c Chunk) { r.chunk, r.unread, r.err = c, nil, nil }

// Err returns the damage or failure that reading the chunk has met, if any.
func (r *Reader) Err() error { return r.err }

// ViewAll returns the whole chunk, which is valid until the next call.
func (r *Reader) ViewAll() ([]byte, error) {
	all := r.buffer[:0]
	if r.chunk.Size > BlockSize {
		all = make([]byte, 0, r.chunk.Size) // Too large to keep.
	} else {
		defer func() { r.buffer = all }()
	}
	for len(r.chunk.blocks) > 0 && r.err == nil {
		all = r.appendBlock(all)
	}
	return all, r.err
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 && r.err == nil {
		if len(r.chunk.blocks) == 0 {
			return 0, io.EOF
		}
		r.buffer = r.appendBlock(r.buffer[:0])
		r.unread = r.buffer
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}

// appendBlock appends the next block's body to dst, or sets r.err.
func (r *Reader) appendBlock(dst []byte) []byte {
	b, f := r.chunk.blocks[0], r.chunk.file
	grown := slices.Grow(dst, b.length)[:len(dst)+b.length]
	body := grown[len(dst):]
	if _, r.err = f.file.ReadAt(body, b.offset+blockHeaderSize); errors.Is(r.err, io.EOF) {
		r.err = f.damage(b.offset, "the file ends early")
	} else if r.err == nil && format.Checksum(body) != b.bodySum {
		r.err = f.damage(b.offset, "a block fails its checksum")
	}
	if r.err != nil {
		return dst
	}
	r.chunk.blocks = r.chunk.blocks[1:]
	return grown
}
