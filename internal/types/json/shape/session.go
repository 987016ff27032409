package shape

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/trellis-store/trellis/internal/jsonpack"
)

// Session finds shapes and collects changes to their references, for one
// goroutine. It opens with its first use and can be used again after Close.
type Session struct {
	registry     *Registry
	stripe       *sync.RWMutex
	open         bool
	gained, lost []ID
}

// maxKeptIDs bounds the lists that a closed session holds on to.
const maxKeptIDs = 1 << 16

// NewSession returns a closed session.
func (r *Registry) NewSession() Session {
	return Session{registry: r, stripe: &r.stripes[r.sessions.Add(1)%stripeCount].RWMutex}
}

// Open keeps every shape from being reclaimed until Close.
func (s *Session) Open() {
	if !s.open {
		s.lock()
	}
}

//go:noinline
func (s *Session) lock() {
	s.open = true
	s.stripe.RLock()
}

// Find returns the shape that has these names, or nil.
func (s *Session) Find(names []byte) *Shape {
	s.Open()
	found, _ := s.registry.current.Load().find(names, maphash.Bytes(s.registry.seed, names))
	return found
}

// Valid reports whether a shape from an earlier use of the session still exists.
func (s *Session) Valid(shape *Shape) bool {
	s.Open()
	return !shape.reclaimed
}

// Offer notes a list of distinct names for which Find had no shape. It returns a
// new one if the list has earned it, and otherwise nil.
func (s *Session) Offer(names []byte) *Shape {
	r := s.registry
	if len(names) > maxNamesLen || r.isFull() {
		return nil
	}
	s.Open()
	if hash := maphash.Bytes(r.seed, names); r.sighted(names, hash) && !hasLongName(names) {
		return r.create(names, hash)
	}
	return nil
}

// Gain notes new references, which count from Close on.
func (s *Session) Gain(ids ...ID) {
	s.Open()
	s.gained = append(s.gained, ids...)
}

// Lose notes the end of a reference.
func (s *Session) Lose(id ID) {
	s.Open()
	s.lost = append(s.lost, id)
}

// GainAll is Gain for the objects in a sequence of packed values.
func (s *Session) GainAll(values []byte) {
	s.Open()
	s.gained, _ = jsonpack.AppendShapes(s.gained, values)
}

// LoseAll is the opposite of GainAll. It reports whether it passed over any link.
func (s *Session) LoseAll(values []byte) (links bool) {
	s.Open()
	s.lost, links = jsonpack.AppendShapes(s.lost, values)
	return links
}

// Close applies the noted changes. Ids in values that were not stored are
// invalid afterwards.
func (s *Session) Close() {
	if s.open {
		s.close()
	}
}

func (s *Session) close() {
	// Replacing a value by one of the same build touches no shared counter.
	if !slices.Equal(s.gained, s.lost) {
		s.registry.Adjust(s.gained, 1)
		s.registry.Adjust(s.lost, -1)
	}
	s.gained, s.lost = s.gained[:0], s.lost[:0]
	if cap(s.gained)+cap(s.lost) > maxKeptIDs {
		s.gained, s.lost = nil, nil
	}
	s.open = false
	s.stripe.RUnlock()
	s.registry.Tidy()
}
