// Package bitmap treats a string as an array of bits.
//
// Bit 0 is the most significant bit of byte 0. A string reads as if endless
// zeros followed it; a caller grows it before writing.
package bitmap

import (
	"encoding/binary"
	"math/bits"
)

// Get reports whether the bit at offset is set.
func Get(b []byte, offset int64) bool {
	return offset/8 < int64(len(b)) && b[offset/8]&(0x80>>(offset&7)) != 0
}

// Set writes the bit at offset, which b must hold.
func Set(b []byte, offset int64, on bool) {
	if mask := byte(0x80) >> (offset & 7); on {
		b[offset/8] |= mask
	} else {
		b[offset/8] &^= mask
	}
}

// edgeMasks selects the bits from first on in its byte, and up to last in its byte.
func edgeMasks(first, last int64) (head, tail byte) {
	return 0xff >> (first & 7), 0xff << (7 - last&7)
}

// Count returns the number of set bits from first to last, both within b and in order.
func Count(b []byte, first, last int64) int64 {
	b = b[first/8 : last/8+1]
	head, tail := edgeMasks(first, last)
	n := -int64(bits.OnesCount8(b[0]&^head) + bits.OnesCount8(b[len(b)-1]&^tail))
	whole := len(b) &^ (countBlock - 1)
	n, b = n+int64(countBlocks(b[:whole])), b[whole:]
	for ; len(b) >= 8; b = b[8:] {
		n += int64(bits.OnesCount64(binary.LittleEndian.Uint64(b)))
	}
	for _, x := range b {
		n += int64(bits.OnesCount8(x))
	}
	return n
}

const countBlock = 128

// countBlocks counts the set bits in whole blocks. It adds each word's count at
// once: in one long sum, the compiler would keep the terms on the stack.
func countBlocks(b []byte) (n int) {
	for at := 0; at+countBlock <= len(b); at += countBlock {
		block := (*[countBlock]byte)(b[at : at+countBlock])
		n += onesIn(block, 0)
		n += onesIn(block, 1)
		n += onesIn(block, 2)
		n += onesIn(block, 3)
		n += onesIn(block, 4)
		n += onesIn(block, 5)
		n += onesIn(block, 6)
		n += onesIn(block, 7)
		n += onesIn(block, 8)
		n += onesIn(block, 9)
		n += onesIn(block, 10)
		n += onesIn(block, 11)
		n += onesIn(block, 12)
		n += onesIn(block, 13)
		n += onesIn(block, 14)
		n += onesIn(block, 15)
	}
	return n
}

func onesIn(block *[countBlock]byte, word int) int {
	return bits.OnesCount64(binary.LittleEndian.Uint64(block[8*word:]))
}

// Find returns the offset of the first bit equal to on from first to last,
// both within b and in order, or -1.
func Find(b []byte, on bool, first, last int64) int64 {
	var other byte // A byte without the bit that is sought.
	if !on {
		other = 0xff
	}
	head, _ := edgeMasks(first, last)
	at, end := first/8, last/8+1
	hits := (b[at] ^ other) & head
	if hits == 0 {
		if at += 1 + int64(countLeading(b[at+1:end], other)); at == end {
			return -1
		}
		hits = b[at] ^ other
	}
	if offset := at*8 + int64(bits.LeadingZeros8(hits)); offset <= last {
		return offset
	}
	return -1
}

// countLeading returns how many bytes at the start of b equal x.
func countLeading(b []byte, x byte) int {
	const block = 256
	n := 0
	for n < len(b) && b[n] == x {
		n++
		// Once a block is known to hold only x, the runtime's vector
		// comparison can match the rest against it.
		if n == block {
			for n+block <= len(b) && string(b[n:n+block]) == string(b[:block]) {
				n += block
			}
		}
	}
	return n
}
