//go:build !race && !portable && (amd64 || arm64)

package mem

import "unsafe"

// The Space owns the mapping from reserve to close. These functions skip bounds
// checks because every Ref was made from an address inside it.

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func (s *Space) view(ref Ref) []byte {
	size := int(classBytes[ref.class()])
	if size == 0 {
		return s.spanAt(ref.address()).bytes
	}
	return (*[maxClassBytes]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s.region.bytes)), ref.address()))[:size:size]
}

func (s *Space) prefetch(ref Ref, offset, n int) {
	start := addressOf(s.region.bytes) + uintptr(ref.address()) + uintptr(offset)
	prefetchLines(start&^63, start+uintptr(n))
}

// prefetchLines prefetches each cache line from start up to end. It cannot fault.
func prefetchLines(start, end uintptr)
