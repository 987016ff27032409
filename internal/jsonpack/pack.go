// Package jsonpack defines the packed form of a JSON value: the bytes in which
// documents are stored, read and compared without being decoded.
//
// A value starts with a tag. The tag alone, or the size field after it, gives
// the value's length, so stepping over a value never looks inside it. Sizes
// count the whole value, and fields are little-endian.
//
//	00-5f  text                         string of that many bytes
//	60-9f  word:1..8                    decimal (see number.go)
//	a0-a7  magnitude:1..8               integer above 63
//	a8-af  magnitude:1..8               negative integer
//	b0-ef                               integer from 0 to 63
//	f0-f2                               null, false, true
//	f3     node:u32                     link to a value that is stored apart
//	f4     size:u16 text                string
//	f5     size:u16 text                number that fits none of the forms above
//	f6     size:u16 count:u16 value*    array
//	f7     size:u16 shape:u16 value*    object whose names are a shared shape
//	f8     size:u16 n:u16 value* names  object with n bytes of names of its own
//	f9     size:u32 value*              oversize array
//	fa     size:u32 value* names n:u32  oversize object
//	fb     size:u32 length:u32 text     long string, with its unescaped length
//
//	names = (len:uvarint text)*
//
//	{"a":[1,"x"]} = f8 0f00 0200 | f6 0800 0200 | b1 | 01 78 | 01 61
//	                object         array          1    "x"     names
//
// Text, in strings and names alike, is valid UTF-8 in its one canonical escaped
// form, without quotes. It can be sent as it is, and equal text is equal bytes.
//
// An oversize container is one that exceeds the bounds below, or that holds
// one. It exists only on its way into or out of a document, which stores it as
// a node. All functions trust their input, apart from those that read JSON
// text, and accept a slice that continues past the value's end.
package jsonpack

import (
	"encoding/binary"
	"math"
)

// Tags that stand for one form each.
const (
	TagNull byte = 0xf0 + iota
	TagFalse
	TagTrue
	TagLink
	tagString
	tagNumberText
	TagArray
	TagShapedObject
	TagNamedObject
	TagOversizeArray
	TagOversizeObject
	tagLongString
)

// First tags of the ranges that carry part of the value.
const (
	tagDecimal  = 0x60
	tagPositive = 0xa0
	tagNegative = 0xa8
	tagSmallInt = 0xb0
)

const (
	// MaxShortString is the longest text whose length is its tag.
	MaxShortString = tagDecimal - 1
	// HeaderSize is the length of a container's header, and of a link.
	HeaderSize = 5
	// MaxElements bounds the scan for an element of a packed array.
	MaxElements = 256
	// MaxMembers bounds the scan for a member of a packed object.
	MaxMembers = 128
	// MaxSize is the length of the largest value.
	MaxSize = math.MaxUint32
)

// Kind is the type of a value as users see it.
type Kind uint8

// The kinds. Link is the kind of a reference to a node, whatever that holds.
const (
	Null Kind = iota
	Boolean
	Integer
	Float
	String
	Array
	Object
	Link
)

// String returns the name that JSON.TYPE gives the kind.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "integer", "number", "string", "array", "object", "link"}[k]
}

// IsNumber reports whether k is Integer or Float.
func (k Kind) IsNumber() bool { return k == Integer || k == Float }

// IsContainer reports whether k is Array or Object.
func (k Kind) IsContainer() bool { return k == Array || k == Object }

// fixedSizes and kinds are constant tables by tag. A size of 0 means that the
// value has a size field.
var fixedSizes, kinds = func() (sizes [256]uint8, kinds [256]Kind) {
	for i := range sizes {
		switch tag := byte(i); {
		case tag < tagDecimal:
			sizes[i], kinds[i] = 1+tag, String
		case tag < tagPositive:
			sizes[i], kinds[i] = 2+(tag-tagDecimal)>>3, Float
		case tag < tagSmallInt:
			sizes[i], kinds[i] = 2+tag&7, Integer
		case tag < TagNull:
			sizes[i], kinds[i] = 1, Integer
		case tag == TagNull:
			sizes[i], kinds[i] = 1, Null
		case tag <= TagTrue:
			sizes[i], kinds[i] = 1, Boolean
		case tag == TagLink:
			sizes[i], kinds[i] = HeaderSize, Link
		case tag == tagString || tag == tagLongString:
			kinds[i] = String
		case tag == tagNumberText:
			kinds[i] = Float
		case tag == TagArray || tag == TagOversizeArray:
			kinds[i] = Array
		default:
			kinds[i] = Object
		}
	}
	return sizes, kinds
}()

// KindOf returns the kind of v.
func KindOf(v []byte) Kind {
	if v[0] == tagNumberText && isIntegerText(numberText(v)) {
		return Integer
	}
	return kinds[v[0]]
}

// MayNest reports whether a value with this tag is a container or a link.
func MayNest(tag byte) bool { return kinds[tag] >= Array }

// IsString reports whether a value with this tag is a string.
func IsString(tag byte) bool { return kinds[tag] == String }

// IsNumber reports whether a value with this tag is a number.
func IsNumber(tag byte) bool { return kinds[tag].IsNumber() }

// Size returns the length of v in bytes.
func Size(v []byte) int { return sizeAt(v, 0) }

// sizeAt spares loops the cost of slicing for each value.
func sizeAt(values []byte, at int) int {
	tag := values[at]
	if n := fixedSizes[tag]; n != 0 {
		return int(n)
	}
	if tag < TagOversizeArray {
		return int(binary.LittleEndian.Uint16(values[at+1 : at+3]))
	}
	return int(binary.LittleEndian.Uint32(values[at+1 : at+5]))
}

// FixedSize returns the length of any value with this tag, or 0 if they differ.
func FixedSize(tag byte) uint8 { return fixedSizes[tag] }

// Trim returns v without the bytes that follow it.
func Trim(v []byte) []byte { return v[:Size(v)] }

// Skip returns the length of the first n of a sequence of values.
func Skip(values []byte, n int) int {
	at := 0
	for range n {
		at += sizeAt(values, at)
	}
	return at
}

// NextNested returns the offset of the first container or link from values[at] on,
// or len(values).
func NextNested(values []byte, at int) int {
	for uint(at) < uint(len(values)) {
		switch tag := values[at]; {
		case tag < TagLink:
			at += int(fixedSizes[tag])
		case MayNest(tag):
			return at
		default:
			at += sizeAt(values, at)
		}
	}
	return at
}

// IsFlat reports whether a value with this tag is a container that ends with its last
// child. A walk in document order can step into one, and need not come back out.
func IsFlat(tag byte) bool { return tag == TagArray || tag == TagShapedObject }

// NoShape is no shape's id.
const NoShape = math.MaxUint16

// AppendShapes appends the shape of each object in a sequence of values, or NoShape, in
// document order. It also reports whether it met a link.
func AppendShapes(ids []uint16, values []byte) (_ []uint16, links bool) {
	for at := NextNested(values, 0); at < len(values); at = NextNested(values, at) {
		switch tag := values[at]; tag {
		case TagShapedObject:
			ids = append(ids, binary.LittleEndian.Uint16(values[at+3:at+5]))
		case TagLink:
			links = true
		case TagNamedObject, TagOversizeObject:
			var inner bool
			ids, inner = AppendShapes(append(ids, NoShape), Children(values[at:]))
			links, at = links || inner, at+sizeAt(values, at)-HeaderSize
		}
		at += HeaderSize
	}
	return ids, links
}

// AppendBool appends true or false.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, TagTrue)
	}
	return append(dst, TagFalse)
}

// AppendLink appends a link to a node.
func AppendLink(dst []byte, node uint32) []byte {
	return binary.LittleEndian.AppendUint32(append(dst, TagLink), node)
}

// LinkTarget returns the node that the link v refers to.
func LinkTarget(v []byte) uint32 { return binary.LittleEndian.Uint32(v[1:]) }

// HasOneForm reports whether a value with this tag is a scalar of a fixed size. Two
// such values of one kind are equal only if their bytes are, 0.0 and -0.0 aside.
func HasOneForm(tag byte) bool { return tag < TagLink }
