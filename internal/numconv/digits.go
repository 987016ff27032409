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
		return binary.LittleEndian.AppendUint64(AppendUint(dst, n/1e8), eightDigits(n%1e8)|zeros)
	}
	digits := eightDigits(n)
	unused := bits.TrailingZeros64(digits|1<<56) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits|zeros)>>(8*unused&63))[:len(dst)+8-unused]
}

// eightDigits returns the digits of n, which is below 1e8, a byte each with the
// first lowest. Each step halves the groups, dividing all at once by multiplying.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}
