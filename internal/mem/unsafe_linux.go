//go:build !race && !portable && (amd64 || arm64)

package mem

import "unsafe"

// The Space owns the mapping from reserve to close. These functions skip bounds
// checks because every Ref was made from an address inside it.

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// A window is all that it takes to see a Space's slots.
type window struct {
	base  unsafe.Pointer
	space *Space
}

func (s *Space) window() window { return window{unsafe.Pointer(unsafe.SliceData(s.region.bytes)), s} }

func (w *window) view(ref Ref) []byte {
	size := int(classBytes[ref.class()])
	if size == 0 {
		return w.space.spanAt(ref.address()).bytes
	}
	return (*[1 << 32]byte)(unsafe.Add(w.base, ref.address()))[:size:size]
}

func (w *window) line(ref Ref, i int) *[LineBytes]byte {
	return (*[LineBytes]byte)(unsafe.Add(w.base, ref.address()+uint64(i)*LineBytes))
}

func (w *window) prefetch(ref Ref, offset, n int) {
	prefetchLines(uintptr(w.base)+uintptr(ref.address())+uintptr(offset), n)
}

// PrefetchValue starts loading a value on the Go heap.
func PrefetchValue[T any](p *T) { prefetchLines(uintptr(unsafe.Pointer(p)), int(unsafe.Sizeof(*p))) }

// prefetchLines prefetches each cache line that n bytes from start touch. It cannot fault.
func prefetchLines(start uintptr, n int)
