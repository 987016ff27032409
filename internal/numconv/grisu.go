package numconv

import (
	"math"
	"math/big"
	"math/bits"
)

// Redis prints doubles with Loitsch's Grisu2 algorithm. Its digits always read back
// as the same double, but about once in a thousand they are not strconv's, and
// clients that compare replies as text would notice.

// A power is ten to some exponent, as mantissa * 2^exp with the top bit set.
type power struct {
	mantissa uint64
	exp      int
}

const firstPower, powerStep = -348, 8

var powers = func() (table [87]power) {
	for i := range table {
		k := firstPower + i*powerStep
		exact := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(k, -k))), nil))
		if k < 0 {
			exact.Inv(exact)
		}
		rounded := new(big.Float).SetPrec(64).SetRat(exact)
		table[i].exp = rounded.MantExp(rounded) - 64
		table[i].mantissa, _ = rounded.SetMantExp(rounded, 64).Uint64()
	}
	return table
}()

// times returns the rounded top half of the product.
func (p power) times(mantissa uint64) uint64 {
	high, low := bits.Mul64(p.mantissa, mantissa)
	return high + low>>63
}

// grisu2 appends the digits of a positive, finite f to the empty dst, and returns
// the power of ten of the last one.
func grisu2(dst []byte, f float64) (digits []byte, lastDigit int) {
	const hiddenBit = 1 << 52
	mantissa, exp := math.Float64bits(f)&(hiddenBit-1), -1074
	if biased := int(math.Float64bits(f) >> 52); biased > 0 {
		mantissa, exp = mantissa|hiddenBit, biased-1075
	}
	// Everything between low and high, halfway to f's neighbours, reads back as f.
	shift := bits.LeadingZeros64(mantissa)
	value, half := mantissa<<shift, uint64(1)<<(shift-1)
	low, high := value-half, value+half
	if exp -= shift; mantissa == hiddenBit {
		low += half / 2
	}
	// Scale by a power of ten that leaves between 32 and 60 bits of fraction.
	i := (int(float64(-exp-len(powers))*(math.Ln2/math.Ln10)) - firstPower) / powerStep
	for exp+powers[i].exp+64 < -60 {
		i++
	}
	for exp+powers[i].exp+64 > -32 {
		i--
	}
	p := powers[i]
	high = p.times(high) - 1
	digits, dropped := cutDigits(dst, high, uint(-exp-p.exp-64), high-p.times(value), high-p.times(low)-1)
	return digits, dropped - (firstPower + i*powerStep)
}

// cutDigits appends the digits of the fixed-point number high until the rest is
// within slack, and then steers the last digit towards high minus ideal. It returns
// that digit's power of ten.
func cutDigits(dst []byte, high uint64, point uint, ideal, slack uint64) (digits []byte, lastDigit int) {
	one := uint64(1) << point
	dst = AppendUint(dst, high>>point)
	rest, unit := high&(one-1), one
	if rest <= slack {
		for last := len(dst) - 1; last > 0 && rest+uint64(dst[last]-'0')*unit <= slack; last-- {
			rest += uint64(dst[last]-'0') * unit
			dst, unit, lastDigit = dst[:last], unit*10, lastDigit+1
		}
	} else {
		for more := true; more; more = rest >= slack {
			rest, slack, ideal, lastDigit = rest*10, slack*10, ideal*10, lastDigit-1
			dst, rest = append(dst, byte('0'+rest>>point)), rest&(one-1)
		}
	}
	for rest < ideal && slack-rest >= unit && (rest+unit < ideal || ideal-rest > rest+unit-ideal) {
		dst[len(dst)-1]--
		rest += unit
	}
	return dst, lastDigit
}
