package jsonpack

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
)

// Reasons why a number is refused.
var (
	ErrNumber      = errors.New("invalid number")
	ErrNumberRange = errors.New("number out of range")
	ErrNumberLen   = errors.New("number longer than 4000 characters")
)

// NumberText is text that starts with a number, and goes on or is padded with zeros.
type NumberText [48]byte

// Read stores the number that text starts with, and returns its size and the length
// of its text. It leaves all but the usual spellings to ParseNumber, and returns 0.
func (b *Binary) Read(text *NumberText) (size, length int) {
	first, negative := 0, text[0] == '-'
	if negative {
		first = 1
	}
	// Loops over single digits beat reading them at once, because the processor runs
	// ahead of them by guessing where they end.
	digits, at := text.digitsFrom(first, 0)
	whole := at - first
	if uint(whole-1) >= maxExactDigits || text[first] == '0' && whole > 1 {
		return 0, 0
	}
	if c := text[at&31]; c != '.' {
		if c|0x20 == 'e' || negative && digits == 0 {
			return 0, 0
		}
		return b.putInteger(digits, negative), at
	}
	at++
	fractionAt := at
	for ; at < 24; at += 8 {
		word := binary.LittleEndian.Uint64(text[at&31:]) ^ lowBits*'0'
		if (word+lowBits*0x76|word)&highBits != 0 {
			break
		}
		digits = digits*1e8 + eightDigitsValue(word)
	}
	digits, at = text.digitsFrom(at, digits)
	scale := at - fractionAt
	if scale == 0 || whole+scale > maxExactDigits || whole > maxPlainPower || text[at&31]|0x20 == 'e' {
		return 0, 0
	}
	for last := at - 1; text[last&31] == '0' && scale > 1; last-- {
		digits, scale = digits/10, scale-1
	}
	if digits >= powersOfTen[maxFloatDigits] || scale > -minPlainPower && digits < powersOfTen[scale+minPlainPower] {
		return 0, 0
	}
	return b.putDecimal(digits, scale, negative), at
}

// digitsFrom adds the digits from an offset on to n. It stops at offset 31, which is too many.
func (t *NumberText) digitsFrom(at int, n uint64) (_ uint64, end int) {
	for ; uint(at) < 31; at++ {
		digit := uint64(t[at]) - '0'
		if digit > 9 {
			break
		}
		n = n*10 + digit
	}
	return n, at
}

func eightDigitsValue(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (1e4<<32 + 1) >> 32
}

// ParseNumber reads the JSON number at src[at] and appends its packed form. It
// returns the offset after the number, or that of the fault.
func ParseNumber(dst, src []byte, at int) (_ []byte, end int, err error) {
	var padded NumberText
	copy(padded[:], src[at:])
	dst, room := binaryAfter(dst)
	if size, length := room.Read(&padded); size != 0 {
		return dst[:len(dst)+size], at + length, nil
	}
	first := at
	if src[at] == '-' {
		first++
	}
	if _, end = scanDigits(src, first); end == first || end > first+1 && src[first] == '0' {
		return dst, first, ErrNumber
	}
	if from := end + 1; end < len(src) && src[end] == '.' {
		if _, end = scanDigits(src, from); end == from {
			return dst, end, ErrNumber
		}
	}
	if from := end + 1; end < len(src) && src[end]|0x20 == 'e' {
		if from < len(src) && (src[from] == '+' || src[from] == '-') {
			from++
		}
		if _, end = scanDigits(src, from); end == from {
			return dst, end, ErrNumber
		}
	}
	if dst, err = appendUnusualNumber(dst, src[at:end]); err != nil {
		return dst, at, err
	}
	return dst, end, nil
}

// scanDigits returns the value of the digits from src[at] on, which may wrap around.
func scanDigits(src []byte, at int) (n uint64, end int) {
	for ; at < len(src) && src[at]-'0' < 10; at++ {
		n = n*10 + uint64(src[at]-'0')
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
		n, _ := scanDigits(digits, 0)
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
