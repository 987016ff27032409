package zset

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/trellis-store/trellis/internal/cell"
)

// packed is a small set, with its entries in order.
//
//	packed = count:u8 entry*
//	entry  = size:u8 memberLen:u8 member score
//	score  = (zigzag(digits)<<2 | scale):little-endian, 0 to 7 bytes | float64le
//
//	{a: 1.5} = 01 | 05 01 61 b1 04
//	           count     "a"  150 at scale 1
//
// size is that of the whole entry. Most scores are short decimals, stored as
// digits that scales[scale] divides. Others take the eight bytes of a float.
type packed []byte

const (
	maxPackedMembers     = 128
	maxPackedMemberBytes = 64

	firstEntry      = 1
	entryHeaderSize = 2
	floatBytes      = 8
)

var scales = [4]float64{1, 1e2, 1e3, 1e6}

// A packedScore is the low size bytes of bits.
type packedScore struct {
	bits uint64
	size int
}

func packScore(score float64) packedScore {
	for scale, factor := range scales {
		digits := math.RoundToEven(score * factor)
		if math.Abs(digits) >= 1<<53 {
			break
		}
		if digits/factor == score {
			n := int64(digits)
			v := uint64(n<<1^n>>63)<<2 | uint64(scale)
			return packedScore{v, (bits.Len64(v) + 7) / 8}
		}
	}
	return packedScore{math.Float64bits(score), floatBytes}
}

func (p packed) count() int {
	if len(p) == 0 {
		return 0
	}
	return int(p[0])
}

// next returns the offset of the entry after the one at offset at.
func (p packed) next(at int) int { return at + int(p[at]) }

func (p packed) member(at int) []byte {
	return p[at+entryHeaderSize:][:p[at+1]]
}

func (p packed) score(at int) float64 {
	end := p.next(at)
	size := int(p[at]) - entryHeaderSize - int(p[at+1])
	var v uint64
	if end >= 8 {
		v = binary.LittleEndian.Uint64(p[end-8:]) >> uint(64-8*size)
	} else {
		for i := end - 1; i >= end-size; i-- {
			v = v<<8 | uint64(p[i])
		}
	}
	if size == floatBytes {
		return math.Float64frombits(v)
	}
	return float64(int64(v>>3)^-int64(v>>2&1)) / scales[v&3]
}

// skip returns the offset of the n-th entry after the one at offset at.
func (p packed) skip(at, n int) int {
	for range n {
		at = p.next(at)
	}
	return at
}

// find returns the offset and rank of a member; the offset is 0 if it is absent.
func (p packed) find(member []byte) (at, rank int) {
	if len(member) > maxPackedMemberBytes {
		return 0, 0
	}
	// One comparison of the length and the last byte rules out most entries. The
	// last byte of an empty member is its length.
	n, last := byte(len(member)), byte(0)
	if n > 0 {
		last = member[n-1]
	}
	for at = firstEntry; at < len(p); at, rank = p.next(at), rank+1 {
		if m := p[at+1]; (m^n)|(p[at+1+int(m)]^last) == 0 && string(p.member(at)) == string(member) {
			return at, rank
		}
	}
	return 0, 0
}

// place returns the offset of the first entry that does not come before the given one.
func (p packed) place(member []byte, score float64) int {
	at := firstEntry
	for ; at < len(p); at = p.next(at) {
		if s := p.score(at); s > score || s == score && string(p.member(at)) >= string(member) {
			break
		}
	}
	return at
}

func entrySize(member []byte, score packedScore) int {
	return entryHeaderSize + len(member) + score.size
}

// put writes an entry at offset at and returns the offset after it.
func (p packed) put(at int, member []byte, score packedScore) int {
	p[at], p[at+1] = byte(entrySize(member, score)), byte(len(member))
	at += entryHeaderSize + copy(p[at+entryHeaderSize:], member)
	for i := range score.size {
		p[at+i] = byte(score.bits >> (8 * i))
	}
	return at + score.size
}

func insertPacked(c *cell.Cell, member []byte, score float64) {
	p, s := packed(c.Bytes()), packScore(score)
	at, count := p.place(member, score), p.count()
	if count == 0 {
		p = c.Splice(0, 0, firstEntry+entrySize(member, s))
	} else {
		p = c.Splice(at, 0, entrySize(member, s))
	}
	p[0] = byte(count + 1)
	p.put(at, member, s)
}

// rescorePacked gives the entry at offset old, which holds member, a new score.
func rescorePacked(c *cell.Cell, old int, member []byte, score float64) {
	p, s := packed(c.Bytes()), packScore(score)
	at, oldSize, size := p.place(member, score), int(p[old]), entrySize(member, s)
	p = c.Splice(old, oldSize, size)
	if at <= old {
		copy(p[at+size:], p[at:old])
	} else {
		at -= oldSize
		copy(p[old:at], p[old+size:])
	}
	p.put(at, member, s)
}

// removePacked removes n entries, but not all, from offset at on.
func removePacked(c *cell.Cell, at, n int) {
	p := packed(c.Bytes())
	p[0] -= byte(n)
	c.Splice(at, p.skip(at, n)-at, 0)
}
