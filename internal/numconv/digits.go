package numconv

import (
	"encoding/binary"
	"math/bits"
)

// AppendInt is strconv.AppendInt in base 10, eight digits at a time. It may
// overwrite the spare capacity of dst.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}

// AppendUint is AppendInt for an unsigned number.
func AppendUint(dst []byte, n uint64) []byte {
	const zeros = 0x3030303030303030
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendUint(dst, n/1e8), EightDigits(n%1e8)|zeros)
	}
	digits := EightDigits(n)
	unused := bits.TrailingZeros64(digits|1<<56) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits|zeros)>>(8*unused&63))[:len(dst)+8-unused]
}

// EightDigits returns the digits of n, which is below 1e8, a byte each with the first lowest.
func EightDigits(n uint64) uint64 {
	const mask = uint64(len(fourDigits) - 1)
	high := n * 109951163 >> 40 // Divides by 1e4.
	return uint64(fourDigits[high&mask]) | uint64(fourDigits[(n-high*1e4)&mask])<<32
}

// fourDigits is constant. Its length is a power of two, so that a mask can stand in for a bounds check.
var fourDigits [1 << 14]uint32

func init() {
	for n := range uint32(1e4) {
		fourDigits[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
}
