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

// EightDigits returns the digits of n, which is below 1e8, a byte each with the
// first lowest. Each step halves the groups, dividing all at once by multiplying.
func EightDigits(n uint64) uint64 {
	x := n<<32 - n/1e4*(1e4<<32-1)
	x = x<<16 - x*10486>>20&0x0000007f0000007f*(100<<16-1)
	return x<<8 - x*103>>10&0x000f000f000f000f*(10<<8-1)
}
