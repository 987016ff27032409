package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

const (
	// Whitespace lists the bytes that C's isspace accepts.
	Whitespace = " \t\n\v\f\r"
	// Precision is the number of significant digits with which Lua prints a number.
	Precision = 14

	maxNumberBytes = 24
)

// AppendNumber appends n as C's "%.14g" prints it.
func AppendNumber(dst []byte, n float64) []byte {
	if whole := int64(n); float64(whole) == n && whole != 0 && math.Abs(n) < 1e14 {
		return strconv.AppendInt(dst, whole, 10)
	}
	return AppendFloat(dst, n, 'g', Precision)
}

// AppendFloat is strconv.AppendFloat with C's names for the values that are not finite.
func AppendFloat(dst []byte, n float64, format byte, precision int) []byte {
	if !math.IsNaN(n) && !math.IsInf(n, 0) {
		return strconv.AppendFloat(dst, n, format, precision, 64)
	}
	if math.Signbit(n) {
		dst = append(dst, '-')
	}
	if math.IsNaN(n) {
		return append(dst, "nan"...)
	}
	return append(dst, "inf"...)
}

// ParseNumber reads what C's strtod reads, with whitespace allowed around it.
func ParseNumber(text string) (float64, bool) {
	if n, ok := parseDigits(text); ok {
		return n, true
	}
	text = strings.Trim(text, Whitespace)
	if strings.Contains(text, "_") {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0" // Go wants an exponent on a hexadecimal number.
	}
	if strings.EqualFold(text, "-nan") || strings.EqualFold(text, "+nan") {
		return math.NaN(), true // Go allows no sign there.
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

// parseDigits reads a run of decimal digits that is short enough to be exact.
func parseDigits(text string) (float64, bool) {
	if len(text) == 0 || len(text) > 15 {
		return 0, false
	}
	var n int64
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return float64(n), true
}

// Truncate converts n to an integer as x86-64 does, on every platform: what does not fit
// becomes the least int64.
func Truncate(n float64) int64 {
	if n >= -(1<<63) && n < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}
