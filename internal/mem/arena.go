package mem

import "sync"

// An Arena allocates for one owner and knows how much that owner holds. The
// owner serialises its calls; View and Prefetch are safe from any goroutine.
type Arena struct {
	window
	heap      *Heap
	sizeBytes int64
	pin       *Pin
}

// Heap returns the heap that the arena allocates from.
func (a *Arena) Heap() *Heap { return a.heap }

// Size returns the bytes in the arena's slots plus those charged to it.
func (a *Arena) Size() int64 { return a.sizeBytes }

// Charge counts n bytes of Go memory as part of the arena. The owner charges the
// negative amount when it lets them go.
func (a *Arena) Charge(n int) {
	a.sizeBytes += int64(n)
	a.heap.chargedBytes.Add(int64(n))
}

// Alloc returns a new slot of at least n bytes, with undefined contents.
func (a *Arena) Alloc(n int) (Ref, []byte) {
	ref, slot := a.heap.alloc(n)
	a.sizeBytes += int64(len(slot))
	if a.pin != nil {
		a.pin.fresh[ref] = struct{}{}
	}
	return ref, slot
}

// View returns the whole slot for reading.
func (a *Arena) View(ref Ref) []byte { return a.view(ref) }

// LineBytes is the size of a cache line.
const LineBytes = 64

// Line is View for the i-th LineBytes of a slot, which must be that long.
func (a *Arena) Line(ref Ref, i int) *[LineBytes]byte { return a.line(ref, i) }

// Edit returns the slot for writing. While the arena is pinned the slot may move,
// so the caller stores the returned Ref. A slot fresh from Alloc needs no Edit.
func (a *Arena) Edit(ref Ref) (Ref, []byte) {
	if a.pin == nil || !a.shared(ref) {
		return ref, a.View(ref)
	}
	old := a.View(ref)
	moved, slot := a.Alloc(len(old))
	copy(slot, old)
	a.Free(ref)
	return moved, slot
}

// Free gives the slot back.
func (a *Arena) Free(ref Ref) {
	if a.pin != nil {
		if a.shared(ref) {
			size := len(a.View(ref))
			if a.pin.keep(ref, size) {
				a.sizeBytes -= int64(size)
				return
			}
		} else if a.pin != nil {
			delete(a.pin.fresh, ref)
		}
	}
	a.sizeBytes -= int64(a.space.free(ref))
}

// Compact moves the slot if that helps to empty a sparse span, and returns its Ref.
func (a *Arena) Compact(ref Ref) Ref {
	if a.Pinned() {
		return ref
	}
	heap, sparse := a.space.worthMoving(ref)
	if !sparse {
		return ref
	}
	old := a.View(ref)
	moved, slot := heap.alloc(len(old))
	copy(slot, old)
	a.space.free(ref)
	return moved
}

// Prefetch starts loading the slot's first cache lines.
func (a *Arena) Prefetch(ref Ref) { a.prefetch(ref, 0, int(prefetchBytes[ref.class()])) }

var prefetchBytes = func() (sizes [256]uint16) {
	const most = 384
	for class, size := range classBytes {
		sizes[class] = uint16(min(size-1, most-1) + 1) // The large class's size is 0.
	}
	return sizes
}()

// PrefetchRange starts loading n bytes of the slot from offset on. The range may
// run past the slot.
func (a *Arena) PrefetchRange(ref Ref, offset, n int) { a.prefetch(ref, offset, n) }

// A Pin keeps the slots that an arena held at one moment readable and unchanged,
// which lets a snapshot read a large value while its owner goes on changing it.
type Pin struct {
	space *Space
	fresh map[Ref]struct{} // Allocated since the pin; touched only by the owner.

	mu        sync.Mutex
	released  bool
	kept      []Ref
	keptBytes int64
}

// Pin pins the arena, which must not be pinned already.
func (a *Arena) Pin() *Pin {
	if a.Pinned() {
		panic("mem: arena pinned twice")
	}
	a.pin = &Pin{space: a.space, fresh: map[Ref]struct{}{}}
	return a.pin
}

// Pinned reports whether a pin that has not been released holds the arena.
func (a *Arena) Pinned() bool {
	if a.pin == nil {
		return false
	}
	a.pin.mu.Lock()
	released := a.pin.released
	a.pin.mu.Unlock()
	if released {
		a.pin = nil
	}
	return !released
}

func (a *Arena) shared(ref Ref) bool {
	_, fresh := a.pin.fresh[ref]
	return a.Pinned() && !fresh
}

func (p *Pin) keep(ref Ref, size int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released {
		return false
	}
	p.kept = append(p.kept, ref)
	p.keptBytes += int64(size)
	p.space.pinnedBytes.Add(int64(size))
	return true
}

// Release frees the slots that only the pin kept. It needs no help from the
// arena's owner, but it counts as freeing in an exclusive Space.
func (p *Pin) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released = true
	for _, ref := range p.kept {
		p.space.free(ref)
	}
	p.space.pinnedBytes.Add(-p.keptBytes)
	p.kept, p.keptBytes = nil, 0
}
