// Package numconv reads and writes numbers in the syntax of Redis's commands.
package numconv

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/trellis-store/trellis/internal/mem"
)

// ParseInt reads an int64 in its one canonical spelling: no plus sign, spaces,
// leading zeros or "-0".
func ParseInt(b []byte) (int64, bool) {
	negative := len(b) > 1 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) > 19 || b[0] == '0' && (negative || len(b) > 1) {
		return 0, false
	}
	var n uint64
	for _, c := range b {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + uint64(c)
	}
	if negative {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n < 1<<63
}

// AddInt returns a+b, and whether it fits.
func AddInt(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}

// ParseFloat reads a float64 as C's strtod does, infinities included. It refuses
// NaN, spaces, and values that overflow or underflow to zero.
func ParseFloat(b []byte) (float64, bool) {
	if f, ok := parseShortDecimal(b); ok {
		return f, true
	}
	f, inRange, ok := parseAnyFloat(b)
	return f, ok && inRange
}

// ParseFloatLoosely reads a float64 as the ends of score ranges are read. Unlike
// ParseFloat it skips leading spaces, reads the empty string as 0, and rounds a
// value that is out of range to zero or infinity.
func ParseFloatLoosely(b []byte) (float64, bool) {
	if f, ok := parseShortDecimal(b); ok || len(b) == 0 {
		return f, true
	}
	if b[0] <= ' ' {
		b = bytes.TrimLeft(b, " \t\n\v\f\r")
	}
	f, _, ok := parseAnyFloat(b)
	return f, ok
}

func parseAnyFloat(b []byte) (f float64, inRange, ok bool) {
	switch string(b) {
	case "+inf":
		return math.Inf(1), true, true
	case "-inf":
		return math.Inf(-1), true, true
	}
	if bytes.IndexByte(b, '_') >= 0 {
		return 0, false, false
	}
	text, exponent := mem.ViewString(b), "eE"
	if bytes.ContainsAny(b, "xX") {
		if exponent = "pP"; !bytes.ContainsAny(b, exponent) {
			text += "p0" // Go requires the exponent that C leaves optional.
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) {
		return f, false, errors.Is(err, strconv.ErrRange)
	}
	if i := bytes.IndexAny(b, exponent); i >= 0 {
		b = b[:i]
	}
	return f, f != 0 || !bytes.ContainsAny(b, "123456789"), true
}

// parseShortDecimal handles up to 15 digits with an optional point, for which one
// division rounds correctly.
func parseShortDecimal(b []byte) (float64, bool) {
	sign := 1.0
	if len(b) > 1 && b[0] == '-' {
		sign, b = -1, b[1:]
	}
	if len(b) == 0 || len(b) > 15 || b[0] == '.' {
		return 0, false
	}
	var digits int64
	decimals := 0
	for i, c := range b {
		switch {
		case c-'0' <= 9:
			digits = digits*10 + int64(c-'0')
		case c == '.' && decimals == 0 && i < len(b)-1:
			decimals = len(b) - 1 - i
		default:
			return 0, false
		}
	}
	return sign * float64(digits) / math.Pow10(decimals), true
}

// AppendFloat appends a score or other double as Redis prints it: digits that
// read back the same and are nearly always the fewest, with an exponent only for
// extreme values.
func AppendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case f == 0 && math.Signbit(f):
		return append(dst, "-0"...)
	case f == math.Trunc(f) && math.Abs(f) <= 1<<62:
		return AppendInt(dst, int64(f))
	}
	if size := math.Abs(f); size >= 1e-3 && size < 1e12 {
		// Prices and the like need no search for their shortest digits.
		if thousandths := int64(size*1000 + 0.5); float64(thousandths)/1000 == size {
			return appendThousandths(dst, f < 0, thousandths)
		}
	}
	var room [32]byte
	digits, lastDigit := grisu2(room[:0], math.Abs(f)) // lastDigit is that digit's power of ten.
	exponent := lastDigit + len(digits) - 1
	if f < 0 {
		dst = append(dst, '-')
	}
	const zeros = "0000000"
	switch plain := lastDigit > -7 || max(exponent, -exponent) < 4; {
	case lastDigit >= 0 && lastDigit < 8:
		return append(append(dst, digits...), zeros[:lastDigit]...)
	case lastDigit < 0 && plain && exponent < 0:
		return append(append(append(dst, "0."...), zeros[:-exponent-1]...), digits...)
	case lastDigit < 0 && plain:
		return append(append(append(dst, digits[:exponent+1]...), '.'), digits[exponent+1:]...)
	}
	if dst = append(dst, digits[0]); len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	if dst = append(dst, 'e'); exponent >= 0 {
		dst = append(dst, '+')
	}
	return AppendInt(dst, int64(exponent))
}

func appendThousandths(dst []byte, negative bool, n int64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	dst = AppendInt(dst, n/1000)
	dst = append(dst, '.', byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}
