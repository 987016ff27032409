//go:build !linux || race || portable || !(amd64 || arm64)

package mem

// This region backs each span with a Go slice, which the collector takes back.
type region struct{}

func (*region) reserve() error   { return nil }
func (*region) close() error     { return nil }
func (*region) release(int, int) {}

func (*region) commit(_, pages int, _ *pageMap) []byte { return make([]byte, pages*pageBytes) }

func (s *Space) view(ref Ref) []byte {
	sp := s.spanAt(ref.address())
	at := int(ref.address() - sp.address)
	return sp.bytes[at : at+sp.slotBytes : at+sp.slotBytes]
}

func (*Space) prefetch(Ref, int, int) {}
