package numconv

import (
	"bytes"
	"math/big"
	"strconv"
)

// INCRBYFLOAT and HINCRBYFLOAT work in C's long double, whose extra digits are why
// 0.1 plus 0.2 gives 0.3 there.
const (
	longDoubleBits     = 64
	longDoubleMaxExp   = 16384
	longDoubleMinExp   = -16445
	longDoubleDecimals = 17
	longDoubleMaxText  = 5 << 10
)

// A LongDouble is a number with the precision of an x87 long double.
type LongDouble struct {
	// A binary fraction of few digits is kept as a count of 1/1024ths, which adds exactly.
	units int64
	big   *big.Float
}

const unitsPerOne = 1024

// ParseLongDouble reads what ParseFloat reads, with more digits and range.
func ParseLongDouble(b []byte) (LongDouble, bool) {
	if f, ok := parseShortDecimal(b); ok && len(b) <= 7 && float64(int64(f*unitsPerOne)) == f*unitsPerOne {
		return LongDouble{units: int64(f * unitsPerOne)}, true
	}
	if n, ok := ParseInt(b); ok && n > -1<<40 && n < 1<<40 {
		return LongDouble{units: n * unitsPerOne}, true
	}
	text := bytes.TrimSuffix(bytes.ToLower(b), []byte("inity"))
	if len(b) >= longDoubleMaxText || bytes.ContainsAny(text, "_o") || bytes.HasPrefix(bytes.TrimLeft(text, "+-"), []byte("0b")) {
		return LongDouble{}, false
	}
	f, _, err := big.ParseFloat(string(text), 0, longDoubleBits, big.ToNearestEven)
	if err != nil || len(text) != len(b) && !f.IsInf() || f.MantExp(nil) > longDoubleMaxExp || f.MantExp(nil) < longDoubleMinExp {
		return LongDouble{}, false
	}
	return LongDouble{big: f}, true
}

// IsInf reports whether x is infinite.
func (x LongDouble) IsInf() bool { return x.big != nil && x.big.IsInf() }

func (x LongDouble) toBig() *big.Float {
	if x.big != nil {
		return x.big
	}
	return big.NewFloat(float64(x.units) / unitsPerOne)
}

// Compare returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x LongDouble) Compare(y LongDouble) int { return x.toBig().Cmp(y.toBig()) }

// Negate returns -x.
func (x LongDouble) Negate() LongDouble {
	if x.big == nil {
		return LongDouble{units: -x.units}
	}
	return LongDouble{big: new(big.Float).Neg(x.big)}
}

// Add returns x+y, which is infinite if either is or it overflows.
func (x LongDouble) Add(y LongDouble) LongDouble {
	switch {
	case x.big == nil && y.big == nil:
		return LongDouble{units: x.units + y.units}
	case x.IsInf():
		return x
	}
	sum := new(big.Float).SetPrec(longDoubleBits).Add(x.toBig(), y.toBig())
	if sum.MantExp(nil) > longDoubleMaxExp {
		sum.SetInf(sum.Signbit())
	}
	return LongDouble{big: sum}
}

// Append appends a finite x with up to 17 decimals and no exponent.
func (x LongDouble) Append(dst []byte) []byte {
	start := len(dst)
	if x.big == nil {
		dst = strconv.AppendFloat(dst, float64(x.units)/unitsPerOne, 'f', 10, 64)
	} else {
		dst = x.big.Append(dst, 'f', longDoubleDecimals)
	}
	dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	if string(dst[start:]) == "-0" {
		dst = append(dst[:start], '0')
	}
	return dst
}

// AppendSum appends x+y, or reports false if that is not finite.
func AppendSum(dst []byte, x, y LongDouble) ([]byte, bool) {
	sum := x.Add(y)
	if sum.IsInf() {
		return dst, false
	}
	return sum.Append(dst), true
}
