package mem

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/trellis-store/trellis/internal/invariants"
)

const noSlot = -1

type span struct {
	heap       *Heap
	address    uint64
	bytes      []byte
	slotBytes  int
	slots      int32
	live       int32
	touched    int32 // Slots from this one on have never been handed out.
	freeHead   int32 // Offset of a freed slot, which holds the offset of the next.
	prev, next *span
}

// A sizeClass allocates from its current span. Its other spans are either full
// or in the partial list, most recently full first.
type sizeClass struct {
	current, partial *span
	freeSlots        int
	emptied          int // How often the current span was given up.
}

// A Heap hands out slots. Use it through an Arena.
type Heap struct {
	space     *Space
	exclusive bool

	mu           sync.Mutex
	slotBytes    atomic.Int64
	chargedBytes atomic.Int64
	classes      [largeClass]sizeClass
}

// NewArena returns an empty Arena that allocates from h.
func (h *Heap) NewArena() Arena { return Arena{window: h.space.window(), heap: h} }

func (h *Heap) lock() {
	if !h.exclusive {
		h.mu.Lock()
	}
}

func (h *Heap) unlock() {
	if !h.exclusive {
		h.mu.Unlock()
	}
}

func (h *Heap) alloc(n int) (Ref, []byte) {
	class := classOf(n)
	if class == largeClass {
		size := SlotSize(n)
		sp := h.space.newSpan(h, size>>pageShift, size)
		h.slotBytes.Add(int64(size))
		return makeRef(class, sp.address), sp.bytes
	}
	h.lock()
	c := &h.classes[class]
	sp := c.current
	if sp == nil || sp.live == sp.slots {
		sp = h.refill(c, int(classBytes[class]))
	}
	at := int(sp.freeHead)
	if at == noSlot {
		at = int(sp.touched) * sp.slotBytes
		sp.touched++
	} else {
		sp.freeHead = int32(binary.LittleEndian.Uint32(sp.bytes[at:]))
	}
	sp.live++
	c.freeSlots--
	h.unlock()
	h.slotBytes.Add(int64(sp.slotBytes))
	end := at + sp.slotBytes
	return makeRef(class, sp.address+uint64(at)), sp.bytes[at:end:end]
}

func (h *Heap) refill(c *sizeClass, slotBytes int) *span {
	if c.current = c.partial; c.current != nil {
		c.unlink(c.current)
	} else {
		c.current = h.space.newSpan(h, spanPages(slotBytes), slotBytes)
		c.freeSlots += int(c.current.slots)
	}
	return c.current
}

// free returns a slot to the heap that it came from, and returns its size.
func (s *Space) free(ref Ref) int {
	sp := s.spanAt(ref.address())
	h := sp.heap
	h.slotBytes.Add(-int64(sp.slotBytes))
	if ref.class() == largeClass {
		s.freeSpan(sp)
		return sp.slotBytes
	}
	at := int(ref.address() - sp.address)
	invariants.Poison(sp.bytes[at : at+sp.slotBytes])
	h.lock()
	c := &h.classes[ref.class()]
	binary.LittleEndian.PutUint32(sp.bytes[at:], uint32(sp.freeHead))
	sp.freeHead = int32(at)
	if sp != c.current && sp.live == sp.slots {
		c.push(sp)
	}
	sp.live--
	c.freeSlots++
	if sp.live == 0 && c.letGo(sp) {
		c.freeSlots -= int(sp.slots)
		s.freeSpan(sp)
	}
	h.unlock()
	return sp.slotBytes
}

// DropEmptySpans frees the spans that size classes keep although they are empty.
// It counts as freeing in an exclusive Space.
func (s *Space) DropEmptySpans() {
	for _, h := range s.heaps {
		h.lock()
		for i := range h.classes {
			if c := &h.classes[i]; c.current != nil && c.current.live == 0 {
				c.freeSlots -= int(c.current.slots)
				s.freeSpan(c.current)
				c.current = nil
			}
		}
		h.unlock()
	}
}

// worthMoving reports whether the slot sits in a sparse span that moving its
// slots could empty, and returns the heap to move it within.
func (s *Space) worthMoving(ref Ref) (*Heap, bool) {
	if ref.class() == largeClass {
		return nil, false
	}
	sp := s.spanAt(ref.address())
	h := sp.heap
	h.lock()
	c := &h.classes[ref.class()]
	sparse := sp != c.current && sp.live*8 < sp.slots*7 && c.freeSlots >= int(sp.slots)
	h.unlock()
	return h, sparse
}

// letGo takes an empty span out of the class, unless it is worth keeping. A growing
// value passes through many classes once, and should leave no spans behind. But
// a current span that empties again and again stays, so that one key coming and
// going does not map and unmap it.
func (c *sizeClass) letGo(sp *span) bool {
	const patience = 8
	switch {
	case sp != c.current:
		c.unlink(sp)
	case c.emptied < patience:
		c.current, c.emptied = nil, c.emptied+1
	default:
		return false
	}
	return true
}

func (c *sizeClass) push(sp *span) {
	sp.prev, sp.next = nil, c.partial
	if c.partial != nil {
		c.partial.prev = sp
	}
	c.partial = sp
}

func (c *sizeClass) unlink(sp *span) {
	if sp.prev != nil {
		sp.prev.next = sp.next
	} else {
		c.partial = sp.next
	}
	if sp.next != nil {
		sp.next.prev = sp.prev
	}
	sp.prev, sp.next = nil, nil
}
