package snapshot

import (
	"github.com/trellis-store/trellis/internal/persist/format"
	"github.com/trellis-store/trellis/internal/vfs"
)

// syncEvery keeps the unsynced part small, because the log's syncs may have to wait for it.
const syncEvery = 8 << 20

// Writer writes the chunks of a snapshot.
type Writer struct {
	file    vfs.File
	marker  uint64
	current block
	buffer  []byte // Room for the current block's header, then its body.
	synced  int64
	err     error
}

// Write durably creates a snapshot in dir from the chunks that fill writes, and
// returns its size. If it fails, there is no such snapshot or a whole one.
func Write(fsys vfs.FS, dir string, header format.Header, fill func(*Writer) error) (size int64, err error) {
	header.Kind = format.Snapshot
	err = vfs.Publish(fsys, format.Snapshot.Path(dir, header.Number), func(file vfs.File) error {
		if _, err := file.WriteAt(header.Encode(), 0); err != nil {
			return err
		}
		w := &Writer{file: file, marker: header.Marker(), buffer: make([]byte, blockHeaderSize)}
		w.current.offset = format.HeaderSize
		if err := fill(w); err != nil {
			return err
		}
		err := w.Chunk(Label{Kind: kindEnd}, nil)
		size = w.current.offset
		return err
	})
	return size, err
}

// Chunk writes a whole chunk.
func (w *Writer) Chunk(label Label, body []byte) error {
	w.Begin(label)
	_, _ = w.Write(body) // End reports any error.
	return w.End()
}

// Begin starts a chunk, which Write fills and End completes.
func (w *Writer) Begin(label Label) { w.current.Label, w.current.flags = label, flagFirst }

// Write adds to the current chunk. After an error, every call fails.
func (w *Writer) Write(p []byte) (int, error) {
	rest := p
	for len(rest) > 0 && w.err == nil {
		room := blockHeaderSize + BlockSize - len(w.buffer)
		if room == 0 {
			w.flush()
			continue
		}
		n := min(room, len(rest))
		w.buffer, rest = append(w.buffer, rest[:n]...), rest[n:]
	}
	return len(p) - len(rest), w.err
}

// End completes the current chunk.
func (w *Writer) End() error {
	w.current.flags |= flagLast
	if w.err == nil {
		w.flush()
	}
	return w.err
}

func (w *Writer) flush() {
	w.current.encode(w.buffer, w.marker)
	_, w.err = w.file.WriteAt(w.buffer, w.current.offset)
	w.current.offset += int64(len(w.buffer))
	w.current.flags, w.buffer = 0, w.buffer[:blockHeaderSize]
	if w.err == nil && w.current.offset-w.synced >= syncEvery {
		w.synced, w.err = w.current.offset, w.file.Sync()
	}
}
