package jsonpack

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

// A number takes one of three forms, none of which rounds it.
//
// An integer whose magnitude fits 64 bits is stored in binary.
//
// A float that prints without an exponent and has at most 17 digits is a
// decimal: digits / 10^scale, with a scale of at least 1 and no needless zero
// at the end. Its word is digits<<3 | scale>>2, and the tag holds the word's
// length, the rest of the scale and the sign. Neither reading nor printing a
// decimal involves floating point, and a double's shortest form survives both.
//
// Any other number is stored as the text that it prints as.

const (
	// maxNumberLen keeps a number within a packed run, and arithmetic quick.
	maxNumberLen = 4000
	// maxFloatDigits is the length of the longest shortest form of a double.
	maxFloatDigits = 17
	// Floats from 10^minPlainPower to below 10^maxPlainPower print without an
	// exponent.
	minPlainPower = -5
	maxPlainPower = 16
	maxExponent   = 999_999_999
	// maxExactDigits is how many digits always fit a uint64.
	maxExactDigits = 19
)

var powersOfTen = func() (powers [maxExactDigits + 1]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// AppendInt appends an integer.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendInteger(dst, -uint64(n), true)
	}
	return appendInteger(dst, uint64(n), false)
}

// A Binary starts with a number that is not stored as text, and has room for any.
type Binary [9]byte

func (b *Binary) putInteger(magnitude uint64, negative bool) (size int) {
	tag := byte(tagNegative)
	if !negative {
		if magnitude < uint64(TagNull-tagSmallInt) {
			b[0] = tagSmallInt + byte(magnitude)
			return 1
		}
		tag = tagPositive
	}
	extra := (bits.Len64(magnitude|1) - 1) >> 3
	b[0] = tag + byte(extra)
	binary.LittleEndian.PutUint64(b[1:], magnitude)
	return extra + 2
}

func (b *Binary) putDecimal(digits uint64, scale int, negative bool) (size int) {
	word := digits<<3 | uint64(scale>>2)
	extra := (bits.Len64(word|1) - 1) >> 3
	if b[0] = tagDecimal + byte(extra<<3|scale&3<<1); negative {
		b[0]++
	}
	binary.LittleEndian.PutUint64(b[1:], word)
	return extra + 2
}

// binaryAfter returns dst with room for a Binary, and that room.
func binaryAfter(dst []byte) ([]byte, *Binary) {
	dst = slices.Grow(dst, len(Binary{}))
	return dst, (*Binary)(dst[len(dst):cap(dst)])
}

func appendInteger(dst []byte, magnitude uint64, negative bool) []byte {
	dst, room := binaryAfter(dst)
	return dst[:len(dst)+room.putInteger(magnitude, negative)]
}

func appendDecimal(dst []byte, digits uint64, scale int, negative bool) []byte {
	dst, room := binaryAfter(dst)
	return dst[:len(dst)+room.putDecimal(digits, scale, negative)]
}

// A binaryForm is what a tag says about a number, so that decoding need not branch.
type binaryForm struct {
	wordMask uint64
	// small is the value of a small integer, and minus is 1 for a negative number.
	small, minus, lowScale uint8
}

var binaryForms = func() (forms [256]binaryForm) {
	for tag := byte(tagDecimal); tag < TagNull; tag++ {
		f := &forms[tag]
		switch f.wordMask = 1<<(8*(fixedSizes[tag]-1)) - 1; {
		case tag >= tagSmallInt:
			f.small = tag - tagSmallInt
		case tag >= tagNegative:
			f.minus = 1
		case tag < tagPositive:
			f.minus, f.lowScale = tag&1, tag>>1&3
		}
	}
	return forms
}()

// decode returns a number's parts. Integers have a scale of 0.
func (b *Binary) decode() (digits uint64, scale, minus int) {
	f := &binaryForms[b[0]]
	word := binary.LittleEndian.Uint64(b[1:]) & f.wordMask
	if b[0] >= tagPositive {
		return word + uint64(f.small), 0, int(f.minus)
	}
	return word >> 3, int(word&7)<<2 | int(f.lowScale), int(f.minus)
}

// asBinary returns v as a Binary: itself, or a copy in spare if it ends too soon.
func asBinary(v []byte, spare *Binary) *Binary {
	if cap(v) >= len(spare) {
		return (*Binary)(v[:len(spare)])
	}
	for i, b := range v { //nolint:staticcheck // A call to copy would make the callers spill their registers.
		spare[i] = b
	}
	return spare
}

// binaryNumber decodes a number that is not stored as text.
func binaryNumber(v []byte) (digits uint64, scale int, negative bool) {
	digits, scale, minus := asBinary(v, new(Binary)).decode()
	return digits, scale, minus != 0
}

func appendNumberText(dst, text []byte) []byte {
	dst = binary.LittleEndian.AppendUint16(append(dst, tagNumberText), uint16(stringHeaderSize+len(text)))
	return append(dst, text...)
}

func numberText(v []byte) []byte { return v[stringHeaderSize:binary.LittleEndian.Uint16(v[1:])] }

func isIntegerText(text []byte) bool {
	for _, c := range text {
		if c == '.' || c > '9' {
			return false
		}
	}
	return true
}

// AppendFloat appends a finite double as its shortest decimal form.
func AppendFloat(dst []byte, f float64) []byte {
	var buf [32]byte
	dst, _ = appendUnusualNumber(dst, strconv.AppendFloat(buf[:0], f, 'e', -1, 64))
	return dst
}

// IsBinaryNumber reports whether a value with this tag is a number that is not
// stored as text.
func IsBinaryNumber(tag byte) bool { return tag-tagDecimal < TagNull-tagDecimal }

// Int64 returns v if it is an integer that fits.
func Int64(v []byte) (int64, bool) {
	if kinds[v[0]] != Integer {
		return 0, false
	}
	magnitude, _, negative := binaryNumber(v)
	if negative {
		return -int64(magnitude), magnitude <= 1<<63
	}
	return int64(magnitude), magnitude < 1<<63
}

// Float64 returns the double nearest to the number v. It is infinite only for
// an integer of more than 308 digits.
func Float64(v []byte) float64 {
	if v[0] != tagNumberText {
		// Both operands are exact, so the quotient is rounded only once.
		if digits, scale, negative := binaryNumber(v); digits < 1<<53 && scale <= maxExactDigits {
			f := float64(digits) / float64(powersOfTen[scale])
			if negative {
				return -f
			}
			return f
		}
	}
	var buf [32]byte
	return parseFloat(FormatNumber(buf[:0], v))
}
