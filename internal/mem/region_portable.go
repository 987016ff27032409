//go:build !linux || race || portable || !(amd64 || arm64)

package mem

// This region backs each span with a Go slice, which the collector takes back.
type region struct{}

func (*region) reserve() error   { return nil }
func (*region) close() error     { return nil }
func (*region) release(int, int) {}

func (*region) commit(_, pages int, _ *pageMap) []byte { return make([]byte, pages*pageBytes) }

type window struct{ space *Space }

func (s *Space) window() window { return window{s} }

func (w *window) view(ref Ref) []byte {
	sp := w.space.spanAt(ref.address())
	at := int(ref.address() - sp.address)
	return sp.bytes[at : at+sp.slotBytes : at+sp.slotBytes]
}

func (w *window) line(ref Ref, i int) *[LineBytes]byte {
	return (*[LineBytes]byte)(w.view(ref)[i*LineBytes:])
}

func (*window) prefetch(Ref, int, int) {}

// PrefetchValue starts loading a value on the Go heap, where the platform allows.
func PrefetchValue[T any](*T) {}
