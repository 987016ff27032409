// Package snapshot is the container of a snapshot file. It knows nothing of
// keys: it stores chunks of bytes that can be checked, read in parallel and
// salvaged one by one.
//
//	snapshot = header chunk* end
//	chunk    = block+
//	block    = marker:u64le offset:u64le kind:u16le flags:u16le db:u32le
//	           count:u32le length:u32le bodysum:u32le headsum:u32le body
//
// A block states its own offset, so none can be lost, moved or repeated
// unnoticed. Its flags say whether it is the first and the last of its chunk;
// a value of any size can thus pass through a small buffer. end is an empty
// chunk of kind 0 that ends the file. A snapshot gets its name only once it is
// synced, so it has no torn tail: any fault is corruption.
package snapshot

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/trellis-store/trellis/internal/persist/format"
)

// BlockSize is the most bytes in a block's body.
const BlockSize = 256 << 10

const (
	blockHeaderSize = 40
	flagFirst       = 1
	flagLast        = 2
)

// Kind says what a chunk holds.
type Kind uint16

// The kinds of chunk.
const (
	kindEnd Kind = iota
	// Sizes holds how many keys each database has.
	Sizes
	// State holds one named piece of what a store keeps besides keys.
	State
	// Keys holds keys of one database, with their values.
	Keys
)

// Label describes a chunk.
type Label struct {
	Kind Kind
	DB   int
	// Count is the number of keys in the chunk.
	Count int
}

type block struct {
	Label
	offset  int64
	flags   uint16
	length  int
	bodySum uint32
}

func (b block) end() int64 { return b.offset + blockHeaderSize + int64(b.length) }

// encode fills in the header at the start of dst, whose rest is the body.
func (b block) encode(dst []byte, marker uint64) {
	body := dst[blockHeaderSize:]
	binary.LittleEndian.PutUint64(dst, marker)
	binary.LittleEndian.PutUint64(dst[8:], uint64(b.offset))
	binary.LittleEndian.PutUint16(dst[16:], uint16(b.Kind))
	binary.LittleEndian.PutUint16(dst[18:], b.flags)
	binary.LittleEndian.PutUint32(dst[20:], uint32(b.DB))
	binary.LittleEndian.PutUint32(dst[24:], uint32(b.Count))
	binary.LittleEndian.PutUint32(dst[28:], uint32(len(body)))
	binary.LittleEndian.PutUint32(dst[32:], format.Checksum(body))
	format.Seal(dst[:blockHeaderSize])
}

func decodeBlock(src []byte, marker uint64) (block, bool) {
	b := block{
		offset: int64(binary.LittleEndian.Uint64(src[8:])),
		Label: Label{
			Kind:  Kind(binary.LittleEndian.Uint16(src[16:])),
			DB:    int(binary.LittleEndian.Uint32(src[20:])),
			Count: int(binary.LittleEndian.Uint32(src[24:])),
		},
		flags:   binary.LittleEndian.Uint16(src[18:]),
		length:  int(binary.LittleEndian.Uint32(src[28:])),
		bodySum: binary.LittleEndian.Uint32(src[32:]),
	}
	plausible := b.Kind <= Keys && b.length >= 0 && b.length <= BlockSize
	return b, plausible && binary.LittleEndian.Uint64(src) == marker && format.Sealed(src)
}

// AppendSizes appends the body of a [Sizes] chunk: (db:uvarint keys:uvarint)*.
func AppendSizes(dst []byte, keysByDB []int) []byte {
	for db, keys := range keysByDB {
		if keys > 0 {
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(db)), uint64(keys))
		}
	}
	return dst
}

// EachSize iterates over the databases and key counts in the body of a [Sizes] chunk.
func EachSize(body []byte) iter.Seq2[uint64, uint64] {
	return func(yield func(db, keys uint64) bool) {
		for in := bytes.NewReader(body); ; {
			db, dbErr := binary.ReadUvarint(in)
			keys, keysErr := binary.ReadUvarint(in)
			if dbErr != nil || keysErr != nil || !yield(db, keys) {
				return
			}
		}
	}
}
