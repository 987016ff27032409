package jsonpack

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Open appends room for a container's header. The caller appends the children
// and then calls one of the Close functions with the header's offset.
func Open(dst []byte) []byte { return append(dst, 0, 0, 0, 0, 0) }

// CloseArray completes the array of count elements that starts at buf[start].
// It reports whether the array is oversize, as it must be if a child is.
func CloseArray(buf []byte, start, count int, oversizeChild bool) (oversize bool) {
	if oversizeChild || count > MaxElements || len(buf)-start > math.MaxUint16 {
		putOversizeHeader(buf[start:], TagOversizeArray)
		return true
	}
	putHeader(buf[start:], TagArray, count)
	return false
}

// CanShape reports whether an object with this many members and bytes, header
// included, can be closed by CloseShaped.
func CanShape(count, size int) bool { return count <= MaxMembers && size <= math.MaxUint16 }

// CloseShaped completes the object that starts at buf[start] with a shape.
func CloseShaped(buf []byte, start int, shape uint16) {
	putHeader(buf[start:], TagShapedObject, int(shape))
}

// CloseNamed completes the object that starts at buf[start] by appending its
// count names. It reports whether the object is oversize, as CloseArray does.
func CloseNamed(buf []byte, start int, names []byte, count int, oversizeChild bool) (_ []byte, oversize bool) {
	buf = append(buf, names...)
	if oversizeChild || !CanShape(count, len(buf)-start) {
		buf = binary.LittleEndian.AppendUint32(buf, uint32(len(names)))
		putOversizeHeader(buf[start:], TagOversizeObject)
		return buf, true
	}
	putHeader(buf[start:], TagNamedObject, len(names))
	return buf, false
}

func putHeader(v []byte, tag byte, field int) {
	binary.LittleEndian.PutUint32(v[1:], uint32(len(v))|uint32(field)<<16)
	v[0] = tag
}

func putOversizeHeader(v []byte, tag byte) {
	binary.LittleEndian.PutUint32(v[1:], uint32(len(v)))
	v[0] = tag
}

// IsOversize reports whether a value with this tag is an oversize container.
func IsOversize(tag byte) bool { return tag == TagOversizeArray || tag == TagOversizeObject }

// Resize adds delta to the size field of v, a container that is not oversize.
func Resize(v []byte, delta int) {
	binary.LittleEndian.PutUint16(v[1:], binary.LittleEndian.Uint16(v[1:])+uint16(delta))
}

// ShapeOf returns the shape of v, which has TagShapedObject.
func ShapeOf(v []byte) uint16 { return binary.LittleEndian.Uint16(v[3:]) }

// ArrayLen returns the number of elements in the array v.
func ArrayLen(v []byte) int {
	if v[0] == TagArray {
		return int(binary.LittleEndian.Uint16(v[3:]))
	}
	count := 0
	for rest := Children(v); len(rest) > 0; rest = rest[Size(rest):] {
		count++
	}
	return count
}

// Children returns the elements of an array, or the values of an object.
func Children(v []byte) []byte {
	end := int(v[1]) | int(v[2])<<8
	if v[0] > TagShapedObject {
		end = childrenEnd(v)
	}
	return v[HeaderSize:end]
}

func childrenEnd(v []byte) int {
	children, _ := Split(v)
	return HeaderSize + len(children)
}

// Split returns the children of the container v and its own names, if any.
func Split(v []byte) (children, names []byte) {
	end, n := Size(v), 0
	switch v[0] {
	case TagNamedObject:
		n = int(binary.LittleEndian.Uint16(v[3:]))
	case TagOversizeObject:
		end -= 4
		n = int(binary.LittleEndian.Uint32(v[end:]))
	}
	return v[HeaderSize : end-n], v[end-n : end]
}

// ChildOffset returns where the child at a position lies in the container v, or 0
// for a negative position.
func ChildOffset(v []byte, position int) int {
	if position < 0 {
		return 0
	}
	at := HeaderSize
	for range position {
		at += sizeAt(v, at)
	}
	return at
}

// AppendName appends one name, in canonical form, to a list of names.
func AppendName(names, name []byte) []byte {
	return append(binary.AppendUvarint(names, uint64(len(name))), name...)
}

// NameSize returns how many bytes AppendName adds.
func NameSize(name []byte) int { return (bits.Len(uint(len(name))|1)+6)/7 + len(name) }

// NextName splits a list of names after its first.
func NextName(names []byte) (name, rest []byte) {
	n, at := 0, 0
	for shift := 0; ; shift += 7 {
		b := names[at]
		at++
		n |= int(b&0x7f) << shift
		if b < 0x80 {
			return names[at : at+n], names[at+n:]
		}
	}
}

// CountNames returns the length of a list of names.
func CountNames(names []byte) int {
	count := 0
	for ; len(names) > 0; count++ {
		_, names = NextName(names)
	}
	return count
}

// FindName returns the position of name in a list of names, or -1.
func FindName(names, name []byte) int {
	if len(name) == 0 || len(name) >= 0x80 {
		return findUnusualName(names, name)
	}
	size, first := byte(len(name)), name[0]
	for i, at := 0, 0; at < len(names); i++ {
		n := names[at]
		if n == size && names[at+1] == first && string(names[at+1:at+1+len(name)]) == string(name) {
			return i
		}
		if n >= 0x80 {
			return findUnusualName(names, name)
		}
		at += 1 + int(n)
	}
	return -1
}

// FindMember searches a sequence of names, each followed by its value. It returns
// the offsets of the member, of its value and of its end, which is 0 if there is none.
func FindMember(members, name []byte) (at, valueAt, end int) {
	for ; at < len(members); at = end {
		n := int(members[at])
		if valueAt = at + 1 + n; n >= 0x80 {
			long, rest := NextName(members[at:])
			n, valueAt = len(long), len(members)-len(rest)
		}
		end = valueAt + sizeAt(members, valueAt)
		// Ids tend to differ in their last byte.
		if n == len(name) && (n == 0 || members[valueAt-1] == name[n-1] && string(members[valueAt-n:valueAt]) == string(name)) {
			return at, valueAt, end
		}
	}
	return 0, 0, 0
}

func findUnusualName(names, name []byte) int {
	for i := 0; len(names) > 0; i++ {
		var next []byte
		if next, names = NextName(names); string(next) == string(name) {
			return i
		}
	}
	return -1
}
