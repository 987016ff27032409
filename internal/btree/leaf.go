package btree

import (
	"encoding/binary"
	"math"
)

// A Leaf is a read-only view of consecutive items.
//
//	leaf   = count:u16le start:u16le width:u32le gap item* gap offset*
//	offset = u16le
//
// Items lie back to back from start. If all have one size, that is the width
// and there are no offsets. Otherwise the width is ffffffff and count+1 offsets,
// running backwards from the end of the slot, mark where items begin and end.
// The gaps let both ends grow and shrink without moving the items between.
//
//	["a", "bc"] = 02 00 | 08 00 | ff ff ff ff | 61 62 63 | gap | 0b 00 09 00 08 00
//	              count   start   width         items            offsets 2, 1, 0
type Leaf []byte

const (
	headerSize  = 8
	offsetSize  = 2
	variedWidth = math.MaxUint32

	// maxLeafItems bounds a leaf of empty items, which take no room.
	maxLeafItems = 4096
)

var le = binary.LittleEndian

// Len returns the number of items in the leaf.
func (l Leaf) Len() int { return int(le.Uint16(l)) }

// At returns item i of the leaf.
func (l Leaf) At(i int) []byte {
	header := le.Uint64(l)
	var from, to int
	if width := header >> 32; width != variedWidth {
		from = int(uint16(header>>16)) + i*int(width)
		to = from + int(width)
	} else {
		pair := le.Uint32(l[len(l)-offsetSize*(i+2):])
		from, to = int(pair>>16), int(uint16(pair))
	}
	return l[from:to:to]
}

// Bounds fills dst with the offsets in the leaf at which items i, i+1 and so on
// begin. It may go one past the last item, for the offset at which that ends.
func (l Leaf) Bounds(dst []int, i int) {
	if width := l.width(); width != variedWidth {
		at := l.Offset(i)
		for j := range dst {
			dst[j], at = at, at+int(width)
		}
		return
	}
	at := l.offsetPos(i)
	for j := range dst {
		dst[j], at = int(le.Uint16(l[at:])), at-offsetSize
	}
}

// Uniform returns the leaf's items, back to back, if they are stored with one width.
func (l Leaf) Uniform() (items []byte, width int, ok bool) {
	if l.varied() {
		return nil, 0, false
	}
	return l[l.start():l.Offset(l.Len())], int(l.width()), true
}

func (l Leaf) start() int    { return int(le.Uint16(l[2:])) }
func (l Leaf) width() uint32 { return le.Uint32(l[4:]) }
func (l Leaf) varied() bool  { return l.width() == variedWidth }

func (l Leaf) setLen(n int)    { le.PutUint16(l, uint16(n)) }
func (l Leaf) setStart(at int) { le.PutUint16(l[2:], uint16(at)) }

// Offset returns where item i begins, or for i == Len where the items end.
func (l Leaf) Offset(i int) int {
	if width := l.width(); width != variedWidth {
		return l.start() + i*int(width)
	}
	return int(le.Uint16(l[l.offsetPos(i):]))
}

func (l Leaf) offsetPos(i int) int { return len(l) - offsetSize*(i+1) }
func (l Leaf) setOffset(i, at int) { le.PutUint16(l[l.offsetPos(i):], uint16(at)) }

// moveOffsets renumbers the offsets from..to, inclusive, by adding step to
// their index, and adds delta to their value.
func (l Leaf) moveOffsets(from, to, step, delta int) {
	src := l[l.offsetPos(to) : l.offsetPos(from)+offsetSize]
	dst := l[l.offsetPos(to+step):][:len(src)]
	if step != 0 {
		copy(dst, src)
	}
	if delta == 0 {
		return
	}
	// Four at a time: every sum is a valid offset, so no lane carries.
	lanes := uint64(delta) * 0x0001_0001_0001_0001
	for ; len(dst) >= 8; dst = dst[8:] {
		le.PutUint64(dst, le.Uint64(dst)+lanes)
	}
	for ; len(dst) >= offsetSize; dst = dst[offsetSize:] {
		le.PutUint16(dst, le.Uint16(dst)+uint16(delta))
	}
}

// A shape is what decides the size of a leaf.
type shape struct {
	count int
	bytes int
	width uint32
}

func (l Leaf) shape() shape {
	n := l.Len()
	return shape{n, l.Offset(n) - l.start(), l.width()}
}

func itemShape(item []byte) shape { return shape{1, len(item), uint32(len(item))} }

// plus returns the shape of a leaf with the items of both.
func (s shape) plus(t shape) shape {
	if s.width != t.width {
		s.width = variedWidth
	}
	return shape{s.count + t.count, s.bytes + t.bytes, s.width}
}

// size returns the smallest slot that holds the shape.
func (s shape) size() int {
	if s.width != variedWidth {
		return headerSize + s.bytes
	}
	return headerSize + s.bytes + offsetSize*(s.count+1)
}

// shapeOf returns the tightest shape for the items from..to, exclusive.
func (l Leaf) shapeOf(from, to int) shape {
	s := shape{to - from, l.Offset(to) - l.Offset(from), l.width()}
	if s.width != variedWidth || s.bytes%s.count != 0 {
		return s
	}
	width := s.bytes / s.count
	for i := from; i < to; i++ {
		if len(l.At(i)) != width {
			return s
		}
	}
	s.width = uint32(width)
	return s
}

// newLeaf formats slot as an empty leaf whose items will begin after gap bytes.
func newLeaf(slot []byte, width uint32, gap int) Leaf {
	l := Leaf(slot)
	l.setLen(0)
	l.setStart(headerSize + gap)
	le.PutUint32(l[4:], width)
	if width == variedWidth {
		l.setOffset(0, headerSize+gap)
	}
	return l
}

// extend appends the items from..to, exclusive, of src, for which l has room.
func (l Leaf) extend(src Leaf, from, to int) {
	n := l.Len()
	end, begin := l.Offset(n), src.Offset(from)
	copy(l[end:], src[begin:src.Offset(to)])
	l.setLen(n + to - from)
	switch {
	case !l.varied():
	case src.varied():
		copy(l[l.offsetPos(n+to-from):], src[src.offsetPos(to):src.offsetPos(from)])
		l.moveOffsets(n+1, n+to-from, 0, end-begin)
	default:
		for i, width := 1, int(src.width()); i <= to-from; i++ {
			l.setOffset(n+i, end+i*width)
		}
	}
}

// tailRoom returns the size of the gap after the items.
func (l Leaf) tailRoom() int {
	n := l.Len()
	if l.varied() {
		return l.offsetPos(n) - l.Offset(n)
	}
	return len(l) - l.Offset(n)
}

// hasRoom reports whether an item of the given size fits into the gap before
// the items (front) or the one after them.
func (l Leaf) hasRoom(size int, front bool) bool {
	tail := l.tailRoom()
	if l.varied() {
		tail -= offsetSize
	} else if l.width() != uint32(size) || l.Len() == maxLeafItems {
		return false
	}
	if front {
		return tail >= 0 && l.start()-headerSize >= size
	}
	return tail >= size
}

// prepend puts item into the gap before the items.
func (l Leaf) prepend(item []byte) {
	n, start := l.Len(), l.start()-len(item)
	if l.varied() {
		l.moveOffsets(0, n, 1, 0)
		l.setOffset(0, start)
	}
	copy(l[start:], item)
	l.setStart(start)
	l.setLen(n + 1)
}

// insert makes item the i-th, using the gap after the items.
func (l Leaf) insert(i int, item []byte) {
	n, at := l.Len(), l.Offset(i)
	if i < n {
		copy(l[at+len(item):], l[at:l.Offset(n)])
		if l.varied() {
			l.moveOffsets(i, n, 1, len(item))
		}
	} else if l.varied() {
		l.setOffset(n+1, at+len(item))
	}
	copy(l[at:], item)
	l.setLen(n + 1)
}

// replace overwrites item i of a varied leaf, which has room for any growth.
func (l Leaf) replace(i int, item []byte) {
	n, from, to := l.Len(), l.Offset(i), l.Offset(i+1)
	copy(l[from+len(item):], l[to:l.Offset(n)])
	l.moveOffsets(i+1, n, 0, from+len(item)-to)
	copy(l[from:], item)
}

// remove deletes the items from..to, exclusive.
func (l Leaf) remove(from, to int) {
	n := l.Len()
	switch {
	case to == n:
	case from == 0:
		l.setStart(l.Offset(to))
		if l.varied() {
			l.moveOffsets(to, n, -to, 0)
		}
	default:
		l.closeUp(from, to)
	}
	l.setLen(n - (to - from))
}

// closeUp moves the items from index to on, so that they begin where item from does.
func (l Leaf) closeUp(from, to int) {
	n, begin, end := l.Len(), l.Offset(from), l.Offset(to)
	copy(l[begin:], l[end:l.Offset(n)])
	if l.varied() {
		l.moveOffsets(to, n, from-to, begin-end)
	}
}
