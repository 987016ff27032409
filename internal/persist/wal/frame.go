package wal

import (
	"encoding/binary"

	"github.com/trellis-store/trellis/internal/persist/format"
)

const frameHeaderSize = 48

type frameKind byte

const (
	// kindRecords holds any number of records.
	kindRecords frameKind = 1
	// kindLast ends a segment and vouches that the next one exists.
	kindLast frameKind = 2
)

// frame is a frame's header.
type frame struct {
	kind    frameKind
	length  int64
	first   uint64
	synced  uint64
	count   uint32
	bodySum uint32
}

// encode fills in the header at the start of b, whose rest is the body.
func (f frame) encode(b []byte, marker uint64) {
	body := b[frameHeaderSize:]
	binary.LittleEndian.PutUint64(b, marker)
	binary.LittleEndian.PutUint64(b[8:], uint64(len(body))<<8|uint64(f.kind))
	binary.LittleEndian.PutUint64(b[16:], f.first)
	binary.LittleEndian.PutUint64(b[24:], f.synced)
	binary.LittleEndian.PutUint64(b[32:], uint64(f.count)) // And a term of zero.
	binary.LittleEndian.PutUint32(b[40:], format.Checksum(body))
	format.Seal(b[:frameHeaderSize])
}

func decodeFrame(b []byte, marker uint64) (frame, bool) {
	f := frame{
		kind:    frameKind(b[8]),
		length:  int64(binary.LittleEndian.Uint64(b[8:]) >> 8),
		first:   binary.LittleEndian.Uint64(b[16:]),
		synced:  binary.LittleEndian.Uint64(b[24:]),
		count:   binary.LittleEndian.Uint32(b[32:]),
		bodySum: binary.LittleEndian.Uint32(b[40:]),
	}
	known := f.kind == kindRecords || f.kind == kindLast
	return f, known && binary.LittleEndian.Uint64(b) == marker && format.Sealed(b[:frameHeaderSize])
}

// splitRecords appends the records in a frame's body to dst.
func splitRecords(dst [][]byte, body []byte) ([][]byte, bool) {
	for len(body) > 0 {
		size, n := binary.Uvarint(body)
		if n <= 0 || size > uint64(len(body)-n) {
			return dst, false
		}
		end := n + int(size)
		dst, body = append(dst, body[n:end:end]), body[end:]
	}
	return dst, true
}
