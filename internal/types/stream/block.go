package stream

import (
	"encoding/binary"
	"math/bits"
)

const (
	blockHeader   = 8
	maxBlockBytes = 4096

	hasSeq    = 1
	hasNames  = 2
	flagsBits = 2

	// maxEntryOverhead bounds an entry's head and id.
	maxEntryOverhead = 3 * binary.MaxVarintLen64
)

// A block is the slot that holds a block; it may have room beyond its size.
type block []byte

func (b block) live() int  { return int(binary.LittleEndian.Uint16(b)) }
func (b block) taken() int { return int(binary.LittleEndian.Uint16(b[2:])) }
func (b block) size() int  { return int(binary.LittleEndian.Uint32(b[4:])) }

func (b block) setHeader(live, taken, size int) {
	binary.LittleEndian.PutUint64(b, uint64(live)|uint64(taken)<<16|uint64(size)<<32)
}

// names returns the block's names, without their size, and the first entry's offset.
func (b block) names() (names []byte, firstAt int) { return sized(b, blockHeader) }

// uvarint reads the number at an offset and returns the offset after it.
func uvarint(b []byte, at int) (n uint64, next int) {
	for shift := 0; ; shift += 7 {
		c := b[at]
		at++
		if n |= uint64(c&0x7f) << (shift & 63); c < 0x80 {
			return n, at
		}
	}
}

func uvarintSize(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }

// sized reads the bytes that follow their length at an offset.
func sized(b []byte, at int) (text []byte, next int) {
	n, at := uvarint(b, at)
	return b[at : at+int(n)], at + int(n)
}

func appendSized(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func sizedSize(n int) int { return uvarintSize(uint64(n)) + n }

// step decodes the entry at an offset: its id, its head and where it ends.
func (b block) step(base ID, at int) (id ID, head uint64, end int) {
	head, at = uvarint(b, at)
	id.Ms, at = uvarint(b, at)
	if head&hasSeq != 0 {
		id.Seq, at = uvarint(b, at)
	}
	return ID{base.Ms + id.Ms, base.Seq ^ id.Seq}, head, at + int(head>>flagsBits)
}

// seek returns the offset of the first entry whose id is not less than target,
// or the block's size.
func (b block) seek(base, target ID) int {
	_, at := b.names()
	if !base.Less(target) {
		return at
	}
	ms := target.Ms - base.Ms
	for size := b.size(); at < size; {
		head, idAt := uvarint(b, at)
		entryMs, bodyAt := uvarint(b, idAt)
		var seq uint64
		if head&hasSeq != 0 {
			seq, bodyAt = uvarint(b, bodyAt)
		}
		if entryMs > ms || entryMs == ms && seq^base.Seq >= target.Seq {
			break
		}
		at = bodyAt + int(head>>flagsBits)
	}
	return at
}

// An Entry is a view of one entry, whose fields Next reads in order.
type Entry struct {
	ID ID

	left          int
	names, values []byte
}

// load decodes the entry at an offset into e, given the block's names, and
// returns the next offset.
func (b block) load(e *Entry, base ID, names []byte, at int) int {
	id, head, end := b.step(base, at)
	if at = end - int(head>>flagsBits); head&hasNames != 0 {
		names, at = sized(b, at)
	}
	count, namesAt := uvarint(names, 0)
	e.ID, e.left, e.names, e.values = id, int(count), names[namesAt:], b[at:end]
	return end
}

// Len returns the number of fields that Next has yet to return.
func (e *Entry) Len() int { return e.left }

// Next returns the next field. Len must be positive.
func (e *Entry) Next() (name, value []byte) {
	name, next := sized(e.names, 0)
	e.names = e.names[next:]
	if e.left--; e.left == 0 {
		return name, e.values
	}
	value, next = sized(e.values, 0)
	e.values = e.values[next:]
	return name, value
}

// pairs are the alternating names and values of an entry that is being added.
type pairs [][]byte

func (p pairs) hasNames(names []byte) bool {
	count, at := uvarint(names, 0)
	if 2*int(count) != len(p) {
		return false
	}
	for i := 0; i < len(p); i += 2 {
		var name []byte
		if name, at = sized(names, at); string(name) != string(p[i]) {
			return false
		}
	}
	return true
}

// namesSize returns the size of the names without their leading size.
func (p pairs) namesSize() int {
	size := uvarintSize(uint64(len(p) / 2))
	for i := 0; i < len(p); i += 2 {
		size += sizedSize(len(p[i]))
	}
	return size
}

func (p pairs) valuesSize() int {
	size := len(p[len(p)-1])
	for i := 1; i < len(p)-1; i += 2 {
		size += sizedSize(len(p[i]))
	}
	return size
}

func (p pairs) appendNames(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.namesSize())), uint64(len(p)/2))
	for i := 0; i < len(p); i += 2 {
		dst = appendSized(dst, p[i])
	}
	return dst
}

func (p pairs) appendValues(dst []byte) []byte {
	for i := 1; i < len(p)-1; i += 2 {
		dst = appendSized(dst, p[i])
	}
	return append(dst, p[len(p)-1]...)
}

// appendHead appends what precedes an entry's body.
func appendHead(dst []byte, base, id ID, bodySize int, flags uint64) []byte {
	if id.Seq != base.Seq {
		flags |= hasSeq
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(bodySize)<<flagsBits|flags), id.Ms-base.Ms)
	if flags&hasSeq != 0 {
		dst = binary.AppendUvarint(dst, id.Seq^base.Seq)
	}
	return dst
}
