package rdb

import (
	"encoding/binary"
	"io"
	"math"
)

// Encoder writes values, in the plainest encodings that its format has, to a
// stream or to memory. Errors are kept for Flush and Err; after one, nothing
// more is written.
type Encoder struct {
	format Format
	dst    io.Writer // Nil when all output stays in buf.
	buf    []byte
	err    error

	summing  bool
	checksum uint64 // Of what was flushed.

	key    []byte // Goes after the next type byte, if hasKey.
	hasKey bool

	hashType   Type // Of the hash being written, as is its earliest deadline.
	earliestMs int64

	inexact bool

	own        []byte // The buffer for streams, kept across resets.
	text, cbor []byte
}

// Reset makes e write format f to w, in pieces of bounded size. Flush ends it.
func (e *Encoder) Reset(w io.Writer, f Format) {
	if e.own == nil {
		e.own = make([]byte, 0, 2*bufferBytes)
	}
	e.ResetBytes(e.own, f)
	e.dst = w
}

// ResetBytes makes e append format f to buf. Bytes returns the result.
func (e *Encoder) ResetBytes(buf []byte, f Format) {
	e.format, e.dst, e.buf, e.err = f, nil, buf, nil
	e.summing, e.checksum, e.hasKey = false, 0, false
}

// Bytes returns the output that has not been flushed.
func (e *Encoder) Bytes() []byte { return e.buf }

// Err returns the first error: the writer's, or an [UnsupportedError] for a
// value that the format cannot express.
func (e *Encoder) Err() error { return e.err }

// TakeInexact reports whether, since it was last asked, e has written a JSON
// document that the target server will not read back exactly.
func (e *Encoder) TakeInexact() bool {
	inexact := e.inexact
	e.inexact = false
	return inexact
}

// Flush hands buffered output to the writer, if there is one, and returns Err.
func (e *Encoder) Flush() error {
	if e.dst != nil {
		e.emit(e.buf)
		e.buf = e.buf[:0]
	}
	return e.err
}

func (e *Encoder) emit(b []byte) {
	for len(b) > 0 && e.err == nil {
		piece := b[:min(len(b), 2*bufferBytes)]
		if e.summing {
			e.checksum = updateChecksum(e.checksum, piece)
		}
		_, e.err = e.dst.Write(piece)
		b = b[len(piece):]
	}
}

// spill flushes a full buffer.
func (e *Encoder) spill() {
	if len(e.buf) >= bufferBytes {
		_ = e.Flush()
	}
}

func (e *Encoder) begin(t Type) {
	e.buf = append(e.buf, byte(t))
	if e.hasKey {
		e.string(e.key)
		e.key, e.hasKey = nil, false
	}
}

func (e *Encoder) uint64(n uint64) { e.buf = binary.LittleEndian.AppendUint64(e.buf, n) }

func (e *Encoder) length(n uint64) {
	switch {
	case n < 1<<6:
		e.buf = append(e.buf, byte(n))
	case n < 1<<14:
		e.buf = append(e.buf, length14|byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		e.buf = binary.BigEndian.AppendUint32(append(e.buf, length32), uint32(n))
	default:
		e.buf = binary.BigEndian.AppendUint64(append(e.buf, length64), n)
	}
}

func (e *Encoder) string(s []byte) {
	e.length(uint64(len(s)))
	e.Raw(s)
}

// Raw writes bytes as they are, such as the output of another Encoder.
func (e *Encoder) Raw(s []byte) {
	if len(s) > bufferBytes/2 && e.dst != nil {
		_ = e.Flush()
		e.emit(s)
		return
	}
	e.buf = append(e.buf, s...)
	e.spill()
}

// String writes a string value.
func (e *Encoder) String(s []byte) {
	e.begin(typeString)
	e.string(s)
}

// BeginList starts a list, which count calls of Element complete.
func (e *Encoder) BeginList(count int) { e.beginCollection(typeList, count) }

// BeginSet starts a set, which count calls of Element complete.
func (e *Encoder) BeginSet(count int) { e.beginCollection(typeSet, count) }

// BeginZSet starts a sorted set, which count calls of Member complete.
func (e *Encoder) BeginZSet(count int) { e.beginCollection(typeZSet, count) }

func (e *Encoder) beginCollection(t Type, count int) {
	e.begin(t)
	e.length(uint64(count))
}

// Element writes an element of a list or set.
func (e *Encoder) Element(s []byte) { e.string(s) }

// Member writes a member of a sorted set.
func (e *Encoder) Member(member []byte, score float64) {
	e.string(member)
	e.uint64(math.Float64bits(score))
}

// BeginHash starts a hash, which count calls of Field complete. earliestMs is
// the earliest deadline of its fields, or 0 if none has one.
func (e *Encoder) BeginHash(count int, earliestMs int64) {
	e.hashType, e.earliestMs = typeHash, earliestMs
	switch {
	case earliestMs == 0:
	case e.format.Vendor == Valkey:
		e.hashType = typeValkeyHashTTL
	case e.format.hasRedis(versionFieldTTL):
		e.hashType = typeHashTTL
	case e.err == nil:
		e.err = &UnsupportedError{What: "its fields have TTLs, which need Redis 7.4 or Valkey 9"}
	}
	e.begin(e.hashType)
	if e.hashType == typeHashTTL {
		e.uint64(uint64(earliestMs))
	}
	e.length(uint64(count))
}

// Field writes a field of a hash, with its deadline or 0.
func (e *Encoder) Field(field, value []byte, expireAtMs int64) {
	if e.hashType == typeHashTTL {
		if expireAtMs != 0 {
			expireAtMs -= e.earliestMs - 1
		}
		e.length(uint64(expireAtMs))
	}
	e.string(field)
	e.string(value)
	if e.hashType == typeValkeyHashTTL {
		if expireAtMs == 0 {
			expireAtMs = -1
		}
		e.uint64(uint64(expireAtMs))
	}
}
