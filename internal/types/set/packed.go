package set

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/numconv"
)

const (
	maxIntegers    = 512
	maxStrings     = 128
	maxStringBytes = 255
	// repackAt is the size at which a shrinking table is packed again.
	repackAt = maxStrings / 2

	stringsHeader = 2
	// digitsRoom holds the text of any int64.
	digitsRoom = 24
)

// integers is a set in the packed form for integers.
type integers []byte

func holdsIntegers(packed []byte) bool { return len(packed) > 0 && packed[0] != 0 }

func (s integers) width() int { return int(s[0]) }
func (s integers) len() int   { return int(uint32(len(s)-1) / uint32(s[0])) }

func (s integers) at(i int) int64 {
	width := s.width()
	end := 1 + (i+1)*width
	var top uint64 // The member in the high bytes.
	if end >= 8 {
		top = binary.LittleEndian.Uint64(s[end-8:])
	} else {
		for _, b := range s[end-width : end] {
			top = top>>8 | uint64(b)<<56
		}
	}
	return int64(top) >> ((64 - 8*width) & 63)
}

func (s integers) put(i int, n int64) {
	for j := range s.width() {
		s[1+i*s.width()+j] = byte(n)
		n >>= 8
	}
}

// search returns the position that n has or would have, and whether it is there.
func (s integers) search(n int64) (int, bool) {
	low, size := 0, s.len()
	for size > 1 {
		half := size / 2
		if s.at(low+half) <= n {
			low += half
		}
		size -= half
	}
	found := s.at(low)
	if found < n {
		low++
	}
	return low, found == n
}

// find is search for a member given as text.
func (s integers) find(member []byte) (int, bool) {
	if n, ok := numconv.ParseInt(member); ok {
		return s.search(n)
	}
	return 0, false
}

// appendTo appends the members. The set may be that of a missing key.
func (s integers) appendTo(dst []int64) []int64 {
	if len(s) == 0 {
		return dst
	}
	width, end := s.width(), 1+s.width()
	for i := 0; end < 8 && end <= len(s); i, end = i+1, end+width {
		dst = append(dst, s.at(i))
	}
	for ; end <= len(s); end += width {
		dst = append(dst, int64(binary.LittleEndian.Uint64(s[end-8:end]))>>((64-8*width)&63))
	}
	return dst
}

func widthOf(n int64) int { return bits.Len64(uint64(n^n>>63))/8 + 1 }

// storeIntegers replaces the value with members, which ascend.
func storeIntegers(c *cell.Cell, members []int64) {
	width := max(widthOf(members[0]), widthOf(members[len(members)-1]))
	s := integers(c.Reset(cell.Set, 1+len(members)*width))
	s[0] = byte(width)
	for i, n := range members {
		s.put(i, n)
	}
}

// insertInteger makes n the i-th member of a packed set of integers.
func insertInteger(c *cell.Cell, i int, n int64) {
	s := integers(c.Bytes())
	if width := s.width(); widthOf(n) <= width {
		integers(c.Splice(1+i*width, 0, width)).put(i, n)
		return
	}
	widen(c, i, n)
}

// widen is apart from insertInteger to keep its large frame off the usual path.
func widen(c *cell.Cell, i int, n int64) {
	var room [maxIntegers]int64
	storeIntegers(c, slices.Insert(integers(c.Bytes()).appendTo(room[:0]), i, n))
}

// findString returns the offset of member in a packed set of strings, or -1.
func findString(packed, member []byte) int {
	var last byte // The last byte of the entry, where similar members differ most.
	if len(member) > 0 {
		last = member[len(member)-1]
	}
	for at := stringsHeader; at < len(packed); {
		size := int(packed[at])
		if packed[at+size] == last && size == len(member) && string(packed[at+1:at+1+size]) == string(member) {
			return at
		}
		at += 1 + size
	}
	return -1
}

func stringAt(packed []byte, at int) []byte { return packed[at+1 : at+1+int(packed[at])] }

func appendString(c *cell.Cell, member []byte) {
	var packed []byte
	if end := len(c.Bytes()); end > 0 {
		packed = c.Splice(end, 0, 1+len(member))
		packed[1]++
	} else {
		packed = c.Reset(cell.Set, stringsHeader+1+len(member))
		packed[0], packed[1] = 0, 1
	}
	entry := packed[len(packed)-1-len(member):]
	entry[0] = byte(copy(entry[1:], member))
}
