package mem

import (
	"encoding/binary"
	"math/bits"
)

// A Ref names a slot. The zero Ref names none.
//
//	ref = class:8 address/4:40
//
// The class rides in the handle so that viewing or prefetching a slot reads no metadata.
type Ref uint64

// RefSize is the number of bytes that a stored Ref takes.
const RefSize = 6

const (
	addressBits = 40
	pageShift   = 16
	pageBytes   = 1 << pageShift

	// Larger slots get a span of their own, in largeClass.
	maxClassBytes = 256 << 10
	largeClass    = 255
	minSlotBytes  = 8
)

func makeRef(class uint8, address uint64) Ref { return Ref(class)<<addressBits | Ref(address>>2) }

func (r Ref) class() uint8    { return uint8(r >> addressBits) }
func (r Ref) address() uint64 { return uint64(r) & (1<<addressBits - 1) << 2 }

// LoadRef reads a Ref from the start of b.
func LoadRef(b []byte) Ref {
	_ = b[5]
	return Ref(binary.LittleEndian.Uint32(b)) | Ref(binary.LittleEndian.Uint16(b[4:]))<<32
}

// StoreRef writes r to the start of b.
func StoreRef(b []byte, r Ref) {
	_ = b[5]
	binary.LittleEndian.PutUint32(b, uint32(r))
	binary.LittleEndian.PutUint16(b[4:], uint16(r>>32))
}

// classOf returns the smallest class that holds n bytes. Classes are 4 bytes
// apart up to 128, and then 16 to each doubling up to 1 KB and 8 beyond: fine
// where keys are many, coarse where half-used spans would cost more than slack.
func classOf(n int) uint8 {
	if n <= 128 {
		return uint8((max(n, minSlotBytes) + 3) >> 2)
	}
	log := bits.Len(uint(n-1)) - 1
	if n <= 1024 {
		return uint8(33 + (log-7)*16 + (n-1)>>(log-4)&15)
	}
	if n <= maxClassBytes {
		return uint8(81 + (log-10)*8 + (n-1)>>(log-3)&7)
	}
	return largeClass
}

var classBytes = func() (sizes [256]uint32) {
	for n := minSlotBytes; n <= maxClassBytes; n += 4 {
		sizes[classOf(n)] = uint32(n)
	}
	return sizes
}()

// SlotSize returns the size of the slot that a request for n bytes gets. Powers
// of two up to 64 KB are exact, and aligned to their size in mapped memory.
func SlotSize(n int) int {
	if n > maxClassBytes {
		return (n + pageBytes - 1) &^ (pageBytes - 1)
	}
	return int(classBytes[classOf(n)])
}

// spanPages returns the fewest pages that slots of this size fill to 15/16.
func spanPages(slotBytes int) int {
	for pages := 1; ; pages++ {
		if total := pages * pageBytes; total%slotBytes <= total/16 {
			return pages
		}
	}
}
