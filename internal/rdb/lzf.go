package rdb

import "slices"

// LZF is a series of literal runs and back references:
//
//	run       = 000 (length-1):5 byte{length}
//	reference = (length-2):3 high:5 [more:8 if length-2 is 7] low:8
//
// A reference repeats output from (high<<8 | low) + 1 bytes back.

// lzfMaxRatio is the best that LZF can do: 264 bytes from a reference of 3.
const lzfMaxRatio = 88

// decompressLZF expands src, which must yield exactly size bytes, reusing
// buf's memory if it is large enough.
func decompressLZF(buf, src []byte, size int) ([]byte, bool) {
	if size/lzfMaxRatio > len(src) {
		return nil, false
	}
	out := slices.Grow(buf[:0], size)
	for len(src) > 0 {
		control := int(src[0])
		src = src[1:]
		length := control >> 5
		if length == 0 {
			length = control + 1
			if length > len(src) || length > size-len(out) {
				return nil, false
			}
			out, src = append(out, src[:length]...), src[length:]
			continue
		}
		if length == 7 && len(src) > 0 {
			length, src = length+int(src[0]), src[1:]
		}
		if len(src) == 0 {
			return nil, false
		}
		from := len(out) - (control&0x1f<<8 | int(src[0])) - 1
		length, src = length+2, src[1:]
		if from < 0 || length > size-len(out) {
			return nil, false
		}
		for length > 0 { // A reference may overlap its own output.
			n := min(length, len(out)-from)
			out, length = append(out, out[from:from+n]...), length-n
		}
	}
	return out, len(out) == size
}
