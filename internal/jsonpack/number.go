package jsonpack

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/trellis-store/trellis/internal/numconv"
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

// Reasons why a number is refused.
var (
	ErrNumber      = errors.New("invalid number")
	ErrNumberRange = errors.New("number out of range")
	ErrNumberLen   = errors.New("number longer than 4000 characters")
)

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

func appendInteger(dst []byte, magnitude uint64, negative bool) []byte {
	tag := byte(tagNegative)
	if !negative {
		if magnitude < uint64(TagNull-tagSmallInt) {
			return append(dst, tagSmallInt+byte(magnitude))
		}
		tag = tagPositive
	}
	extra := (bits.Len64(magnitude) - 1) >> 3
	return appendWord(dst, tag+byte(extra), magnitude, extra+1)
}

func appendDecimal(dst []byte, digits uint64, scale int, negative bool) []byte {
	word := digits<<3 | uint64(scale>>2)
	extra := (bits.Len64(word|1) - 1) >> 3
	tag := tagDecimal + byte(extra<<3|scale&3<<1)
	if negative {
		tag++
	}
	return appendWord(dst, tag, word, extra+1)
}

func appendWord(dst []byte, tag byte, word uint64, width int) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, tag), word)
	return dst[:len(dst)-8+width]
}

// binaryNumber decodes a number that is not stored as text. Integers have a
// scale of 0.
func binaryNumber(v []byte) (digits uint64, scale int, negative bool) {
	tag := v[0]
	if tag >= tagSmallInt {
		return uint64(tag - tagSmallInt), 0, false
	}
	var word uint64
	if width := fixedSizes[tag] - 1; cap(v) > 8 {
		word = binary.LittleEndian.Uint64(v[1:9]) & (math.MaxUint64 >> ((64 - 8*width) & 63))
	} else if width >= 4 {
		word = uint64(binary.LittleEndian.Uint32(v[1:])) | uint64(binary.LittleEndian.Uint32(v[width-3:]))<<(8*(width-4)&63)
	} else {
		word = uint64(v[1]) | uint64(v[1+width/2])<<(8*(width/2)&63) | uint64(v[width])<<(8*(width-1)&63)
	}
	if tag >= tagPositive {
		return word, 0, tag >= tagNegative
	}
	return word >> 3, int(word&7)<<2 | int(tag>>1&3), tag&1 != 0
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

// ParseNumber reads the JSON number at src[at] and appends its packed form. It
// returns the offset after the number, or that of the fault.
func ParseNumber(dst, src []byte, at int) (_ []byte, end int, err error) {
	negative := src[at] == '-'
	first := at
	if negative {
		first++
	}
	digits, end := scanDigits(src, first, 0)
	whole, scale := end-first, 0
	if whole == 0 || whole > 1 && src[first] == '0' {
		return dst, first, ErrNumber
	}
	if end < len(src) && src[end] == '.' {
		point := end
		digits, end = scanManyDigits(src, point+1, digits)
		digits, end = scanDigits(src, end, digits)
		if scale = end - point - 1; scale == 0 {
			return dst, end, ErrNumber
		}
	}
	switch {
	case end < len(src) && src[end]|0x20 == 'e':
		if end++; end < len(src) && (src[end] == '+' || src[end] == '-') {
			end++
		}
		from := end
		if _, end = scanDigits(src, from, 0); end == from {
			return dst, end, ErrNumber
		}
	case scale == 0:
		if whole <= maxExactDigits && (digits != 0 || !negative) {
			return appendInteger(dst, digits, negative), end, nil
		}
	case whole+scale <= maxExactDigits && whole <= maxPlainPower:
		for scale > 1 && digits%10 == 0 {
			digits /= 10
			scale--
		}
		if digits < powersOfTen[maxFloatDigits] && (scale <= -minPlainPower || digits >= powersOfTen[scale+minPlainPower]) {
			return appendDecimal(dst, digits, scale, negative), end, nil
		}
	}
	if dst, err = appendUnusualNumber(dst, src[at:end]); err != nil {
		return dst, at, err
	}
	return dst, end, nil
}

// scanDigits adds the digits from src[at] on to n, which may wrap around.
func scanDigits(src []byte, at int, n uint64) (_ uint64, end int) {
	for ; at < len(src) && src[at]-'0' < 10; at++ {
		n = n*10 + uint64(src[at]-'0')
	}
	return n, at
}

// scanManyDigits is scanDigits for whole groups of eight.
func scanManyDigits(src []byte, at int, n uint64) (_ uint64, end int) {
	for ; at+8 <= len(src); at += 8 {
		x := binary.LittleEndian.Uint64(src[at:]) ^ lowBits*'0'
		if (x|(x+lowBits*6))&(lowBits*0xf0) != 0 {
			break
		}
		x = x * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
		x = x * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
		n = n*1e8 + x*(1e4<<32+1)>>32
	}
	return n, at
}

// appendUnusualNumber packs any well-formed number.
func appendUnusualNumber(dst, text []byte) ([]byte, error) {
	if len(text) > maxNumberLen {
		return dst, ErrNumberLen
	}
	var buf [32]byte
	digits, power, negative := decompose(buf[:0], text)
	switch {
	case len(digits) == 0: // Includes -0, which only a float can express.
		return appendDecimal(dst, 0, 1, negative), nil
	case isIntegerText(text):
		if power <= maxExactDigits {
			if n, err := strconv.ParseUint(string(text[len(text)-power-1:]), 10, 64); err == nil {
				return appendInteger(dst, n, negative), nil
			}
		}
		return appendNumberText(dst, text), nil
	case power < -maxExponent || power >= 308 && math.IsInf(parseFloat(text), 0):
		return dst, ErrNumberRange
	case len(digits) > maxFloatDigits:
		return appendNumberText(dst, text), nil
	case power >= minPlainPower && power < maxPlainPower:
		n, _ := scanDigits(digits, 0, 0)
		scale := len(digits) - 1 - power
		if scale < 1 {
			n, scale = n*powersOfTen[1-scale], 1
		}
		return appendDecimal(dst, n, scale, negative), nil
	}
	out := make([]byte, 0, 32)
	if negative {
		out = append(out, '-')
	}
	out = append(out, digits[0])
	if len(digits) > 1 {
		out = append(append(out, '.'), digits[1:]...)
	}
	return appendNumberText(dst, strconv.AppendInt(append(out, 'e'), int64(power), 10)), nil
}

// decompose appends the significant digits of a well-formed number to digits,
// and returns the power of ten of the first. Zero has none.
func decompose(digits, text []byte) (_ []byte, power int, negative bool) {
	if negative = text[0] == '-'; negative {
		text = text[1:]
	}
	power = -1
	fraction := false
	for i, c := range text {
		if c > '9' {
			// Atoi saturates, which the clamp keeps beyond maxExponent.
			exponent, _ := strconv.Atoi(string(text[i+1:]))
			power += max(min(exponent, 2*maxExponent), -2*maxExponent)
			break
		}
		switch {
		case c == '.':
			fraction = true
		case c != '0' || len(digits) > 0:
			digits = append(digits, c)
			if !fraction {
				power++
			}
		case fraction:
			power--
		}
	}
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits, power, negative
}

// parseFloat returns the double nearest to a well-formed number, or an infinity.
func parseFloat(text []byte) float64 {
	f, _ := strconv.ParseFloat(string(text), 64)
	return f
}

// AppendFloat appends a finite double as its shortest decimal form.
func AppendFloat(dst []byte, f float64) []byte {
	var buf [32]byte
	dst, _ = appendUnusualNumber(dst, strconv.AppendFloat(buf[:0], f, 'e', -1, 64))
	return dst
}

// NumberRoom is the space that PutNumber needs.
const NumberRoom = 48

// IsBinaryNumber reports whether a value with this tag is a number that is not
// stored as text.
func IsBinaryNumber(tag byte) bool { return tag-tagDecimal < TagNull-tagDecimal }

// FormatNumber appends the JSON text of the number v.
func FormatNumber(dst, v []byte) []byte {
	if v[0] == tagNumberText {
		return append(dst, numberText(v)...)
	}
	dst = slices.Grow(dst, NumberRoom)
	return dst[:len(dst)+PutNumber((*[NumberRoom]byte)(dst[len(dst):cap(dst)]), v)]
}

// PutNumber writes the JSON text of a binary number, and returns its length.
func PutNumber(room *[NumberRoom]byte, v []byte) int {
	digits, scale, negative := binaryNumber(v)
	at := 0
	if room[0] = '-'; negative {
		at = 1
	}
	if digits < 1e8 && scale < 8 {
		return putLeadingGroup(room, at, digits, scale, scale > 0)
	}
	high, low, pointed := digits/1e8, digits%1e8, scale > 0
	switch {
	case high < 1e8 && scale >= 8 && scale < 16:
		// Long fractions come in long arrays, so they get a route without calls.
		first, second := numconv.EightDigits(high), numconv.EightDigits(low)|lowBits*'0'
		wholeBits := uint(128-8*scale) & 0x78
		zeroBits := uint(bits.TrailingZeros64(first|1<<((wholeBits-8)&63))) & 0x38
		first |= lowBits * '0'
		binary.LittleEndian.PutUint64(room[at:], first>>zeroBits)
		at += int(wholeBits-zeroBits) >> 3
		binary.LittleEndian.PutUint64(room[at&31:], first>>((wholeBits-8)&63)&^0xff|'.')
		binary.LittleEndian.PutUint64(room[(at+scale-7)&31:], second)
		return at + scale + 1
	case high < 1e8 && scale < 8:
		at = putLeadingGroup(room, at, high, 0, false)
	default:
		at = putLeadingGroup(room, at, high/1e8, max(scale-16, 0), scale >= 16)
		at = putGroup(room, at, numconv.EightDigits(high%1e8), 8, scale-8, scale >= 8 && scale < 16)
	}
	return putGroup(room, at, numconv.EightDigits(low), 8, scale, pointed && scale < 8)
}

// putLeadingGroup is putGroup for the first group, whose leading zeros it drops as
// far as the last before the point.
func putLeadingGroup(room *[NumberRoom]byte, at int, n uint64, scale int, pointed bool) int {
	group := numconv.EightDigits(n)
	zeroBits := bits.TrailingZeros64(group|1<<((56-8*scale)&63)) & 0x38
	return putGroup(room, at, group>>zeroBits, 8-zeroBits>>3, scale, pointed)
}

// putGroup writes up to eight digits at an offset and returns the next. If pointed,
// a point goes before the last scale of them, which is below 8.
func putGroup(room *[NumberRoom]byte, at int, group uint64, width, scale int, pointed bool) int {
	group |= lowBits * '0'
	binary.LittleEndian.PutUint64(room[at&31:], group)
	if !pointed {
		return at + width
	}
	binary.LittleEndian.PutUint64(room[(at+width-scale)&31:], group>>((8*(width-scale)-8)&63)&^0xff|'.')
	return at + width + 1
}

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
