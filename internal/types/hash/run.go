package hash

import (
	"encoding/binary"
	"math/bits"

	"github.com/trellis-store/trellis/internal/intern"
)

const (
	maxRunPairs  = 512
	maxNameBytes = 127
	// A run takes any pair up to roomyRunBytes, and beyond that only values up
	// to shortValueBytes, as Redis does: long ones would make it slow to search.
	roomyRunBytes   = 4096
	shortValueBytes = 64
	// repackAt is the size at which a shrinking table becomes a run again.
	repackAt = 128

	runHeader     = 2
	deadlineBytes = 6

	numberedHead     = 0x80
	longNumberedHead = 0xf8
)

// A run is a small hash. That of a missing key has no bytes at all.
type run struct {
	bytes []byte
	names *intern.Table
	// trailer is the size of the deadline after each value: deadlineBytes or 0.
	trailer int
}

// A span locates a pair in a run. The pair's trailer follows valueEnd.
type span struct {
	at, nameAt, valueAt, valueEnd int
}

func (r *run) len() int {
	if len(r.bytes) == 0 {
		return 0
	}
	return int(binary.LittleEndian.Uint16(r.bytes))
}

func setLen(bytes []byte, n int) { binary.LittleEndian.PutUint16(bytes, uint16(n)) }

// nameSizes gives the bytes of name that a pair with each head stores.
var nameSizes = func() (sizes [256]uint8) {
	for head := range sizes {
		if head < numberedHead {
			sizes[head] = uint8(head)
		} else if head >= longNumberedHead {
			sizes[head] = 1
		}
	}
	return sizes
}()

// spanAt decodes the pair at an offset. No value in a run needs more than two
// bytes for its length.
func spanAt(bytes []byte, at int) span {
	size, nameAt := int(bytes[at+1]), at+2
	if size >= 0x80 {
		size += (int(bytes[nameAt]) - 1) << 7
		nameAt++
	}
	valueAt := nameAt + int(nameSizes[bytes[at]])
	return span{at, nameAt, valueAt, valueAt + size}
}

func (r *run) name(s span) []byte {
	head := int(r.bytes[s.at])
	if head < numberedHead {
		return r.bytes[s.nameAt:s.valueAt]
	}
	number := head - numberedHead
	if head >= longNumberedHead {
		number = (head-longNumberedHead)<<8 | int(r.bytes[s.nameAt])
	}
	return r.names.Name(number)
}

func (r *run) deadline(s span) int64 {
	if r.trailer == 0 {
		return 0
	}
	return loadDeadline(r.bytes[s.valueEnd:])
}

func (r *run) field(s span) Field {
	return Field{r.name(s), r.bytes[s.valueAt:s.valueEnd], r.deadline(s)}
}

// find returns the pair with the name. Its offset is 0 if there is none.
func (r *run) find(name []byte) span {
	last := len(name) - 1 // Where similar names differ most.
	for at := runHeader; at < len(r.bytes); {
		s := spanAt(r.bytes, at)
		if stored := r.name(s); len(stored) == len(name) && (last < 0 || stored[last] == name[last] && string(stored) == string(name)) {
			return s
		}
		at = s.valueEnd + r.trailer
	}
	return span{}
}

// fits reports whether a run of runBytes may take the field.
func fits(runBytes int, name, value []byte) bool {
	return len(name) <= maxNameBytes && (len(value) <= shortValueBytes || runBytes+len(value) <= roomyRunBytes)
}

// A storedName is a name as a pair holds it.
type storedName struct {
	head byte
	low  byte   // Of a long number.
	text []byte // If the name has no number.
}

func storeName(names *intern.Table, name []byte) storedName {
	switch number, ok := names.Number(name); {
	case !ok:
		return storedName{head: byte(len(name)), text: name}
	case number < longNumberedHead-numberedHead:
		return storedName{head: byte(numberedHead + number)}
	default:
		return storedName{head: byte(longNumberedHead + number>>8), low: byte(number)}
	}
}

// appendPair appends a pair without its trailer.
func appendPair(dst []byte, name storedName, value []byte) []byte {
	dst = binary.AppendUvarint(append(dst, name.head), uint64(len(value)))
	if name.head >= longNumberedHead {
		dst = append(dst, name.low)
	}
	return append(append(dst, name.text...), value...)
}

// pairSize returns how many bytes appendPair adds.
func pairSize(name storedName, value []byte) int {
	return 1 + uvarintSize(len(value)) + int(nameSizes[name.head]) + len(value)
}

func uvarintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

func loadDeadline(b []byte) int64 {
	return int64(binary.LittleEndian.Uint32(b)) | int64(binary.LittleEndian.Uint16(b[4:]))<<32
}

func appendDeadline(dst []byte, atMs int64) []byte {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(dst, uint32(atMs)), uint16(atMs>>32))
}
