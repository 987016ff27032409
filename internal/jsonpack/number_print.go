package jsonpack

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"

	"github.com/trellis-store/trellis/internal/numconv"
)

// FormatNumber appends the JSON text of the number v.
func FormatNumber(dst, v []byte) []byte {
	if v[0] == tagNumberText {
		return append(dst, numberText(v)...)
	}
	dst = slices.Grow(dst, len(NumberText{}))
	return dst[:len(dst)+asBinary(v, new(Binary)).Print((*NumberText)(dst[len(dst):cap(dst)]))]
}

// shortIntegers holds the text of each integer below 1000, under its length.
var shortIntegers = func() (texts [1000]uint32) {
	for n := range texts {
		var text [4]byte
		text[3] = byte(copy(text[:], strconv.Itoa(n)))
		texts[n] = binary.LittleEndian.Uint32(text[:])
	}
	return texts
}()

// Print writes the number's JSON text, and returns its length. The usual cases
// are spelled out, so that they need no calls.
func (b *Binary) Print(room *NumberText) int {
	digits, scale, at := b.decode()
	room[0], at = '-', at&1
	if scale == 0 && digits < uint64(len(shortIntegers)) {
		text := shortIntegers[digits]
		binary.LittleEndian.PutUint32(room[at:], text)
		return at + int(text>>24)
	}
	// The length comes from a table rather than from the text, so that the processor can
	// go on to the next value while this one's digits are still being worked out.
	width := max(int((digits+digitCounters[bits.Len64(digits|1)&63])>>56), scale+1)
	var last uint64 // The last eight digits of a longer number.
	tail := 0
	switch {
	case width <= 8 && digits < 1e8:
	case digits < 1e16 && (scale == 0 || uint(scale-8) < 8):
		high := digits / 1e8
		digits, last, tail = high, numconv.EightDigits(digits-high*1e8), 8
	default:
		return putLongNumber(room, at, digits, scale)
	}
	// The first group drops its leading zeros, as far as the last before the point.
	group := numconv.EightDigits(digits) | lowBits*'0'
	binary.LittleEndian.PutUint64(room[at:], group>>(uint(-width&7)*8))
	if at += width - tail; scale != 0 {
		binary.LittleEndian.PutUint64(room[(at-scale&7)&31:], group>>(uint(^scale&7)*8)&^0xff|'.')
		at++
	}
	binary.LittleEndian.PutUint64(room[at&31:], last|lowBits*'0')
	return at + tail
}

// digitCounters holds, for the numbers of each bit length below 56, what to add to one so
// that the top byte is its count of decimal digits.
var digitCounters = func() (counters [64]uint64) {
	for length := 1; length < 56; length++ {
		fewest := len(strconv.FormatUint(1<<(length-1), 10))
		counters[length] = uint64(fewest+1)<<56 - min(powersOfTen[fewest], 1<<56)
	}
	return counters
}()

func putLongNumber(room *NumberText, at int, digits uint64, scale int) int {
	high, low := digits/1e8, digits%1e8
	if high < 1e8 && scale < 8 {
		at = putLeadingGroup(room, at, high, 0, false)
	} else {
		at = putLeadingGroup(room, at, high/1e8, max(scale-16, 0), scale >= 16)
		at = putGroup(room, at, numconv.EightDigits(high%1e8), 8, scale-8, scale >= 8 && scale < 16)
	}
	return putGroup(room, at, numconv.EightDigits(low), 8, scale, scale > 0 && scale < 8)
}

// putLeadingGroup is putGroup for the first group, whose leading zeros it drops as
// far as the last before the point.
func putLeadingGroup(room *NumberText, at int, n uint64, scale int, pointed bool) int {
	group := numconv.EightDigits(n)
	zeroBits := bits.TrailingZeros64(group|1<<((56-8*scale)&63)) & 0x38
	return putGroup(room, at, group>>zeroBits, 8-zeroBits>>3, scale, pointed)
}

// putGroup writes up to eight digits at an offset and returns the next. If pointed,
// a point goes before the last scale of them, which is below 8.
func putGroup(room *NumberText, at int, group uint64, width, scale int, pointed bool) int {
	group |= lowBits * '0'
	binary.LittleEndian.PutUint64(room[at&31:], group)
	if !pointed {
		return at + width
	}
	binary.LittleEndian.PutUint64(room[(at+width-scale)&31:], group>>((8*(width-scale)-8)&63)&^0xff|'.')
	return at + width + 1
}
