package client

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/trellis-store/trellis/internal/resp"
)

// ErrProtocol reports bytes that are not a reply.
var ErrProtocol = errors.New("the server does not speak the Redis protocol")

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
	size := 0
	for missing := 1; missing > 0; {
		rest := r.buf[r.start+size:]
		if len(rest) > 0 && strings.IndexByte(allKinds, rest[0]) < 0 {
			return nil, fmt.Errorf("%w: it sent %.24q", ErrProtocol, rest)
		}
		if element, after, ok := resp.NextElement(rest); ok {
			size += len(rest) - len(after)
			missing += element.Len - 1
		} else if err := r.fill(); err != nil {
			return nil, err
		}
	}
	r.start += size
	return r.buf[r.start-size : r.start : r.start], nil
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
