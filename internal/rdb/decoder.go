package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

const (
	// bufferBytes is the size of the pieces in which streams are read and written.
	bufferBytes = 64 << 10
	// maxStringBytes bounds one string. It is well above Redis's 512 MB because
	// a JSON document that grew by edits is a single string here.
	maxStringBytes = min(4<<30-1, math.MaxInt)
)

// The top two bits of a length's first byte give its form:
//
//	00 n:6 | 01 n:14be | 80 n:u32be | 81 n:u64be | 11 special:6
//
// A string is a length and as many bytes, or one of the special forms.
const (
	length14      = 0x40
	length32      = 0x80
	length64      = 0x81
	lengthSpecial = 0xc0

	stringInt8  = 0xc0
	stringInt16 = 0xc1
	stringInt32 = 0xc2
	stringLZF   = 0xc3
)

// Decoder reads values from a stream or from memory. The slices that it
// returns or hands to callbacks are valid until the next read. After any error
// but an [UnsupportedError], every read fails.
type Decoder struct {
	// Dropped, if set, is told of metadata that was read past.
	Dropped func(what string)

	format Format
	src    io.Reader // Nil when buf is the whole input.
	buf    []byte
	pos    int
	base   int64 // The input's offset of buf[0].
	err    error

	summing  bool
	checksum uint64 // Of the input before buf.

	// inflatable is how many more bytes compression may stand for.
	inflatable uint64
	announced  uint64 // The last count that repeat read.

	own      []byte // The buffer for streams, kept across resets.
	digits   [20]byte
	inflated []byte
	held     []byte // The first string of a pair, while the second is read.
	text     []byte
}

// Reset makes d read values in format f from r. It reads ahead.
func (d *Decoder) Reset(r io.Reader, f Format) {
	if d.own == nil {
		d.own = make([]byte, 0, bufferBytes)
	}
	d.ResetBytes(d.own, f)
	d.src = r
}

// ResetBytes makes d read values in format f from b.
func (d *Decoder) ResetBytes(b []byte, f Format) {
	d.format, d.src, d.buf, d.pos, d.base, d.err = f, nil, b, 0, 0, nil
	d.summing, d.checksum, d.inflatable = false, 0, math.MaxUint64
}

// Offset returns the number of bytes decoded.
func (d *Decoder) Offset() int64 { return d.base + int64(d.pos) }

// Buffered returns the bytes that were read ahead and not yet decoded.
func (d *Decoder) Buffered() []byte { return d.buf[d.pos:] }

// Corrupt stops d with an [ErrCorrupt] at the current offset, unless it has
// failed already, and returns its error.
func (d *Decoder) Corrupt(format string, args ...any) error {
	return d.fail(fmt.Errorf("%w at offset %d: %s", ErrCorrupt, d.Offset(), fmt.Sprintf(format, args...)))
}

// fail records the first error and returns it. Nil changes nothing.
func (d *Decoder) fail(err error) error {
	if d.err == nil {
		d.err = err
	}
	return d.err
}

func (d *Decoder) drop(what string) {
	if d.Dropped != nil && d.err == nil {
		d.Dropped(what)
	}
}

// inflate accounts for n bytes that the input implies without holding them.
func (d *Decoder) inflate(n uint64) bool {
	if n > d.inflatable {
		_ = d.Corrupt("the value expands past the limit")
		return false
	}
	d.inflatable -= n
	return true
}

// take returns the next n bytes, or nil if it fails.
func (d *Decoder) take(n int) []byte {
	if n > len(d.buf)-d.pos && !d.fill(n) {
		return nil
	}
	d.pos += n
	return d.buf[d.pos-n : d.pos : d.pos]
}

// fill reads until n undecoded bytes are buffered.
func (d *Decoder) fill(n int) bool {
	if d.err != nil {
		return false
	}
	if d.src == nil {
		_ = d.Corrupt("unexpected end")
		return false
	}
	if d.summing {
		d.checksum = updateChecksum(d.checksum, d.buf[:d.pos])
	}
	d.base += int64(d.pos)
	d.buf, d.pos = append(d.own[:0], d.buf[d.pos:]...), 0
	for len(d.buf) < n {
		if len(d.buf) == cap(d.buf) {
			d.buf = append(make([]byte, 0, min(n, 4*len(d.buf))), d.buf...)
		}
		read, err := d.src.Read(d.buf[len(d.buf):cap(d.buf)])
		d.buf = d.buf[:len(d.buf)+read]
		switch {
		case err == nil || len(d.buf) >= n:
		case errors.Is(err, io.EOF):
			_ = d.Corrupt("unexpected end")
			return false
		default:
			d.err = fmt.Errorf("read at offset %d: %w", d.base+int64(len(d.buf)), err)
			return false
		}
	}
	return true
}

func (d *Decoder) byte() byte {
	if d.pos < len(d.buf) || d.fill(1) {
		d.pos++
		return d.buf[d.pos-1]
	}
	return 0
}

// uint reads a little-endian number of the given width.
func (d *Decoder) uint(width int) uint64 { return littleEndian(d.take(width)) }

func littleEndian(b []byte) uint64 {
	if len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	var n uint64
	for i, c := range b {
		n |= uint64(c) << (8 * i)
	}
	return n
}

func bigEndian(b []byte) uint64 {
	var n uint64
	for _, c := range b {
		n = n<<8 | uint64(c)
	}
	return n
}

// signExtend reads the low bits of n as a two's complement number.
func signExtend(n uint64, bits int) int64 { return int64(n<<(64-bits)) >> (64 - bits) }

func (d *Decoder) length() uint64 { return d.lengthFrom(d.byte()) }

func (d *Decoder) lengthFrom(first byte) uint64 {
	switch {
	case first < length14:
		return uint64(first)
	case first < length32:
		return uint64(first-length14)<<8 | uint64(d.byte())
	case first == length32:
		return bigEndian(d.take(4))
	case first == length64:
		return bigEndian(d.take(8))
	}
	_ = d.Corrupt("%#x starts no length", first)
	return 0
}

func (d *Decoder) skipLengths(n int) {
	for range n {
		d.length()
	}
}

// repeat reads a count and calls read as often, or until d fails.
func (d *Decoder) repeat(read func()) {
	d.announced = d.length()
	for n := d.announced; n > 0 && d.err == nil; n-- {
		read()
	}
}

func (d *Decoder) string() []byte {
	if rest := d.buf[d.pos:]; len(rest) > length14 && rest[0] < length14 { // Short, and all there.
		end := 1 + int(rest[0])
		d.pos += end
		return rest[1:end:end]
	}
	first := d.byte()
	switch {
	case first < length14:
		return d.take(int(first))
	case first < lengthSpecial:
		return d.take(d.stringLength(d.lengthFrom(first)))
	case first <= stringInt32:
		width := 1 << (first - stringInt8)
		return strconv.AppendInt(d.digits[:0], signExtend(d.uint(width), 8*width), 10)
	case first == stringLZF:
		return d.compressedString()
	}
	_ = d.Corrupt("%#x starts no string", first)
	return nil
}

func (d *Decoder) stringLength(n uint64) int {
	if n > maxStringBytes {
		_ = d.Corrupt("a string of %d bytes", n)
		return 0
	}
	return int(n)
}

func (d *Decoder) compressedString() []byte {
	packedSize, size := d.stringLength(d.length()), d.stringLength(d.length())
	packed := d.take(packedSize)
	if d.err != nil || !d.inflate(uint64(size)) {
		return nil
	}
	out, ok := decompressLZF(d.inflated, packed, size)
	if !ok {
		_ = d.Corrupt("bad compressed string")
		return nil
	}
	d.inflated = reusable(out)
	return out
}

// reusable returns b emptied, or nil if it is too large to keep around.
func reusable(b []byte) []byte {
	if cap(b) > 16*bufferBytes {
		return nil
	}
	return b[:0]
}

// heldString reads a string that stays valid during the reads that follow.
func (d *Decoder) heldString() []byte {
	if d.src == nil && d.pos < len(d.buf) && d.buf[d.pos] < lengthSpecial { // It lies in the input, which stays.
		return d.string()
	}
	s := append(d.held, d.string()...)
	d.held = reusable(s)
	return s
}
