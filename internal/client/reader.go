package client

import (
	"errors"
	"io"
	"slices"
)

// minReadBytes is the least room that a Reader offers to its source.
const minReadBytes = 4 << 10

// Reader frames the replies in a stream.
type Reader struct {
	src   io.Reader
	buf   []byte
	start int // Where the unreturned part of buf begins.
}

// NewReader returns a Reader of the replies in src.
func NewReader(src io.Reader) *Reader { return &Reader{src: src} }

// Next returns the next reply, which is valid until the following call. An
// error reply is a Reply, not an error. After an error from the source, such
// as a missed deadline, Next may be called again.
func (r *Reader) Next() (Reply, error) {
	f := framer{pending: 1}
	for {
		if err := f.advance(r.buf[r.start:]); err != nil {
			return nil, err
		}
		if f.pending == 0 {
			r.start += f.size
			return r.buf[r.start-f.size : r.start : r.start], nil
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

func (r *Reader) fill() error {
	room := minReadBytes
	if len(r.buf) == cap(r.buf) && cap(r.buf) < 16*minReadBytes {
		room = 2*cap(r.buf) + minReadBytes // The source may have had more to give.
	}
	if r.start > 0 {
		r.buf = r.buf[:copy(r.buf, r.buf[r.start:])]
		r.start = 0
	}
	r.buf = slices.Grow(r.buf, room)
	n, err := r.src.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf = r.buf[:len(r.buf)+n]
	switch {
	case n > 0:
		return nil
	case errors.Is(err, io.EOF) && len(r.buf) > 0:
		return io.ErrUnexpectedEOF
	}
	return err
}
