// Package bufpool recycles the buffers that connections hold only while they have
// unfinished input or unsent output.
package bufpool

import (
	"math/bits"
	"sync"

	"github.com/trellis-store/trellis/internal/invariants"
)

const minShift, maxShift = 9, 23

var pools [maxShift + 1]sync.Pool

// Get returns an empty buffer with room for at least n bytes.
func Get(n int) []byte {
	shift := max(bits.Len(uint(max(n, 1)-1)), minShift)
	if shift > maxShift {
		return make([]byte, 0, n)
	}
	if b, ok := pools[shift].Get().(*[]byte); ok {
		return (*b)[:0]
	}
	return make([]byte, 0, 1<<shift)
}

// Put recycles a buffer, which need not have come from Get.
func Put(b []byte) {
	if shift := bits.Len(uint(cap(b))) - 1; shift >= minShift && shift <= maxShift {
		invariants.Poison(b)
		recycled := b
		pools[shift].Put(&recycled)
	}
}

// Append is the built-in append, but grows b through the pool.
func Append(b, more []byte) []byte {
	return append(Grow(b, len(more)), more...)
}

// Grow returns b with room for n more bytes.
func Grow(b []byte, n int) []byte {
	if cap(b)-len(b) >= n {
		return b
	}
	grown := append(Get(max(len(b)+n, len(b)*3/2)), b...)
	Put(b)
	return grown
}
